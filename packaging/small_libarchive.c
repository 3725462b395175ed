/* Makes the linker take from libarchive.a the functions that banksim calls, and no others. */
#include "trace/import/archive_calls.h"

#define ADDRESS(name) archive_##name,

const void *const banksim_archive_calls[] = { ARCHIVE_CALLS(ADDRESS) };
