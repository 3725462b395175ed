/* A kernel's global sectors over all its launches: in total, and for each line. */
#pragma once

#include "trace/records.h"

typedef struct {
    SectorTotals loads, stores; /* cp.async counts among the loads */
    bool is_estimate, has_gap;  /* as in GlobalAccess */
    uint64_t n_launches;        /* those that were counted */
    GPtrArray *lines;           /* GlobalAccess, one for each `at` and mnemonic */
    GHashTable *by_place;
} GlobalProfile;

GlobalProfile *global_profile_new(void);
void global_profile_free(GlobalProfile *global);

gboolean global_profile_add(GlobalProfile *global, const GlobalAccess *access, GError **error);
/* Ranks the lines by the sectors beyond their ideal, then by their sectors. */
void global_profile_finish(GlobalProfile *global, uint64_t n_launches);

Basis global_basis(const Arch *arch, bool is_estimate, bool has_gap);
/* "4,096 loaded (8.00× the ideal), 512 stored"; NULL if `global` is. */
char *describe_global(const GlobalProfile *global);
