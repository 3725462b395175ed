/* A layout or a .cu file, priced at every value of one or two of its macros. */
#pragma once

#include "source/source.h"

enum {
    MAX_SWEEP_AXES = 2,
    MAX_SWEEP_POINTS = 4096,
};

typedef struct {
    char *name;
    int64_t *values;
    size_t n_values;
} SweepAxis;

typedef struct {
    int64_t values[MAX_SWEEP_AXES];
    char *problem; /* why the source is invalid here, in one line; NULL when it was priced */
    Totals total;
    uint32_t shared_bytes; /* the most that one of its kernels has */
    Basis basis;           /* the weakest of its sites */
    bool complete;
    double time_us; /* 0 when it is not known */
} SweepPoint;

typedef struct {
    const Arch *arch;
    unsigned n_axes;
    SweepAxis axes[MAX_SWEEP_AXES];
    SweepPoint *points; /* the last axis varies fastest */
    size_t n_points;
    char **notes;           /* of the best point */
    const SweepPoint *best; /* least time, then fewest cycles, then fewest shared bytes, then the first */
} Sweep;

/* The predicted time of a source that has been read, or 0. */
typedef double (*SweepTimer)(Source *source, Profile *profile);

/* `ranges` is a NULL-ended list of "NAME=A..B", "NAME=A..B:STEP" or "NAME=A,B,C"; one entry may hold both
 * axes, as "A=0..3,B=1..4". Fails when the source has no macros, or when it is invalid at every point. */
Sweep *sweep_run(const Source *source, char **ranges, SweepTimer time_of, GError **error);
void sweep_free(Sweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sweep, sweep_free)
