/* The table that `predict` prints of a profile. */
#pragma once

#include "analysis/subtotals.h"
#include "command/terminal.h"
#include "model/gpu.h"

typedef struct {
    const char *source_name;
    const char *layout_text; /* or NULL */
    const Gpu *gpu;          /* or NULL */
    GHashTable *times;       /* from profile_times(), or NULL */
    bool by_pc;
    bool is_filtered; /* by --kernel, so the profile has only some of the source's kernels */
    bool show_all;    /* the table otherwise stops after the costliest kernels and sites */
} ReportOptions;

void report_print_table(const Profile *profile, const ReportOptions *options);

/* One line for each kind of access that occurs. */
void print_subtotals(Subtotals subtotals);

/* No conflict is good news only where everything was counted. */
Style conflict_style(const Totals *total, bool complete);
