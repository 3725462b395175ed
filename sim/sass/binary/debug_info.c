#include "sass/binary/debug_info.h"

#include "base/error.h"
#include "base/installation.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

/* libdw is loaded when it is needed, not linked: it would add a fifth to every command's start-up time. */
#define LIBDW "libdw.so.1"

DebugInfo *
debug_info_open(const Cubin *cubin, GError **error)
{
    void *library = library_open(LIBDW);
    bool found = library != NULL;
    DebugInfo info = { 0 };

#define LOAD(name) found = found && (info.name = dlsym(library, "dwarf_" #name)) != NULL;
    DWARF_CALLS(LOAD)
#undef LOAD
    if (!found) {
        (void) fail_missing(error, "debug information is read with libdw (apt install libdw1): %s",
                            dlerror());
        return NULL;
    }
    info.file = open(cubin_path(cubin), O_RDONLY | O_CLOEXEC);
    info.dwarf = info.begin(info.file, DWARF_C_READ);
    return g_memdup2(&info, sizeof info);
}

void
debug_info_free(DebugInfo *info)
{
    info->end(info->dwarf);
    if (info->file >= 0)
        close(info->file);
    g_free(info);
}

bool
debug_info_next_unit(const DebugInfo *info, Dwarf_Off *offset, Dwarf_Die *unit)
{
    Dwarf_Off start = *offset;
    size_t header_bytes;

    return info->dwarf && info->nextcu(info->dwarf, start, offset, &header_bytes, NULL, NULL, NULL) == 0 &&
           info->offdie(info->dwarf, start + header_bytes, unit);
}

bool
die_type(const DebugInfo *info, Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;

    return info->formref_die(info->attr_integrate(die, DW_AT_type, &attribute), type) &&
           info->peel_type(type, type) == 0;
}

uint64_t
die_number(const DebugInfo *info, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;

    return info->formudata(info->attr(die, name, &attribute), &number) == 0 ? number : 0;
}

uint64_t
die_member_offset(const DebugInfo *info, Dwarf_Die *member)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t n_operations;

    return info->getlocation(info->attr(member, DW_AT_data_member_location, &attribute), &operations,
                             &n_operations) == 0 &&
                   n_operations == 1
               ? operations->number
               : 0;
}

const char *
die_symbol(const DebugInfo *info, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    return info->formstring(info->attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

/* nvcc writes a base class as a member named __b_ and its type. */
const char *
die_member_name(const DebugInfo *info, Dwarf_Die *member)
{
    const char *name = info->diename(member);

    return name && *name && !g_str_has_prefix(name, "__b_") ? name : NULL;
}
