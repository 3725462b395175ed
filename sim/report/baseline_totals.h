/* What a gate compares: totals by kernel name and by (at, op), from an old report or a new profile. */
#pragma once

#include "analysis/profile.h"
#include "base/input.h"

typedef struct {
    char *at, *op;
    Totals total;
} SiteTotals;

/* All launches of one name, whatever their shape. */
typedef struct {
    char *name;
    Totals total;
    GPtrArray *sites; /* SiteTotals */
    GHashTable *site_index;
} KernelTotals;

typedef struct {
    char *arch;
    bool complete;
    bool lacks_tile_operations; /* it is older than they are, or they were left out to match such a report */
    GPtrArray *kernels;         /* KernelTotals */
    GHashTable *kernel_index;   /* by name */
} ReportTotals;

/* Reads what `predict --json` printed. */
ReportTotals *report_totals_read(Input *input, GError **error);
ReportTotals *report_totals_of(const Profile *profile, bool with_tile_operations);
void report_totals_free(ReportTotals *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReportTotals, report_totals_free)
