/* What the files behind banksim.h share. */
#pragma once

#include "api/banksim.h"
#include "base/cancel.h"
#include "source/source.h"

#include <locale.h>

typedef enum {
    LIST_DEFINES,
    LIST_ARRAYS,
    LIST_INCLUDE_DIRS,
    LIST_COMPILER_FLAGS,
    LIST_SITES,
    N_LISTS,
} OptionList;

struct BanksimSource {
    SourceOptions options;
    GPtrArray *lists[N_LISTS];
    GHashTable *values; /* of the other options, as they were given */
    GStringChunk *strings;
    const Cancel *cancel;
    bool by_pc;
    uint64_t max_fixes, no_descriptor;
};

/* What this thread had before a call that uses a source. */
typedef struct {
    const Cancel *outer_cancel;
    locale_t outer_locale;
} PublicCall;

PublicCall public_call_begin(const BanksimSource *source);
/* Fails if the call was cancelled, or if there is a `cause`. */
bool public_call_end(PublicCall call, const GError *cause, BanksimError **error);

/* Adds the source's options as the program's flags. */
void public_source_add_flags(const BanksimSource *source, GPtrArray *words);
/* Ended by NULL; NULL itself when the list is empty. */
char **public_source_list(const BanksimSource *source, OptionList list);

/* Hands the error to the caller, and is false. */
bool public_fail(const GError *cause, BanksimError **error);

BanksimCost public_cost(const Totals *total, Basis basis);
BanksimCost public_profile_cost(const Profile *profile);
