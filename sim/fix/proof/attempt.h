/* One patch on trial: it is compiled, priced, timed and computed beside the original. */
#pragma once

#include "fix/edit/edit.h"
#include "fix/find.h"
#include "fix/proof/overlay.h"
#include "sass/compute/compare.h"

/* What is held against a patch, the gravest last. */
typedef enum {
    OBJECTION_NONE,
    OBJECTION_UNPROVEN,
    OBJECTION_NO_GAIN,
    OBJECTION_SLOWER,
    OBJECTION_DIFFERS,
    OBJECTION_FAILS, /* to compile or to run */
} Objection;

/* One kernel of one version of the source. */
typedef struct {
    const KernelProfile *profile;
    double time_us;  /* of one launch; 0 when it is not known */
    double floor_us; /* its largest floor, which ranks it if there is no time */
    bool is_changed; /* its machine code or its shared memory is not the original's */
    unsigned n_compared;
    Comparison comparison;
} KernelVersion;

unsigned blocks_per_sm_of(const KernelVersion *kernel);

/* What the attempts share. */
typedef struct {
    Source *source;
    const FixReport *report;
    const Gpu *gpu;           /* that the times are for; may be NULL */
    const GPtrArray *sources; /* as for overlay_new() */
    ComputeBudget compute;
    KernelVersion *kernels; /* in the order of the report's */
} Original;

/* A change to one kernel: a layout for an array, or else its thread order. */
typedef struct {
    const KernelFixes *kernel;
    RegionFixes *array;
    const Fix *fix;
} Choice;

typedef struct {
    const Original *original;
    GArray *choices; /* Choice */
    char *title;     /* "a: padding, b: swizzle" */
    Patch *patch;
    /* Set by attempts_run(). */
    Objection failure; /* of all kernels at once */
    char *why;         /* of that */
    Profile *after;
    KernelVersion *kernels; /* in the order of the report's */
    /* Only while it is on trial. */
    Overlay *overlay;
    Source *source;
    SourceOptions options;
    GPtrArray *old_launches; /* LaunchSetup, of a program */
} Attempt;

/* Takes over the patch. */
Attempt *attempt_new(const Original *original, GArray *choices, Patch *patch);
/* Frees all but its results. */
void attempt_close(Attempt *attempt);
void attempt_free(Attempt *attempt);

void original_measure(Original *original);
/* Compiles, prices and times them. Programs run one after the other, and their results are compared then. */
void attempts_run(Attempt *const *attempts, unsigned n_attempts);

/* A sum over all launches of some of the report's kernels. */
typedef struct {
    double cost_us; /* by times, or else by floors */
    double time_us; /* the same, but 0 unless every kernel has a time */
    Totals total;
    Objection objection; /* it leaves out results that have not been compared yet */
    const char *why;     /* for those of results and of failures; else NULL */
} Standing;

/* `is_counted` has a flag for each kernel; NULL counts all. */
Standing attempt_standing(const Attempt *attempt, const bool *is_counted);

Standing original_standing(const Original *original);

static inline bool
compares_results(const Original *original)
{
    return !original->compute.is_given || original->compute.instructions > 0;
}
