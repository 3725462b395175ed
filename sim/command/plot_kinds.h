/* What `banksim plot` can draw: each kind reads the source as it needs to, and gives a chart. */
#pragma once

#include "plots/chart.h"
#include "source/source.h"

typedef struct {
    char **at;
    char **sweeps;
    bool by_pc;
    uint64_t n_named_sites;
    uint64_t request;                /* of the chosen site, from 1, costliest first */
    unsigned colourings;             /* Colouring bits */
    uint64_t first_cycle, end_cycle; /* of a timeline */
    bool with_fixes;                 /* on the page */
} PlotOptions;

Chart *plot_banks(Source *source, const PlotOptions *options, GError **error);
Chart *plot_lanes(Source *source, const PlotOptions *options, GError **error);
Chart *plot_tile(Source *source, const PlotOptions *options, GError **error);
Chart *plot_fix(Source *source, const PlotOptions *options, GError **error);
Chart *plot_sweep(Source *source, const PlotOptions *options, GError **error);
Chart *plot_timeline(Source *source, const PlotOptions *options, GError **error);
Chart *plot_validation(Source *source, const PlotOptions *options, GError **error);

/* The text of the HTML page. */
char *plot_page(Source *source, const PlotOptions *options, GError **error);
