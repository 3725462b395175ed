/* A captured program's predicted loads, stores, atomics and wgmma, beside what the GPU's counters saw. */
#pragma once

#include "capture/capture.h"

typedef enum {
    COUNTS_EQUAL,
    COUNTS_OTHER_TRAFFIC, /* the counters are higher, in the way that other use of the L1 makes them */
    COUNTS_ESTIMATE_OFF,  /* they differ otherwise, but the prediction never claimed to be exact or whole */
    COUNTS_MISMATCH,
    COUNTS_NOT_MEASURED,
} CountsVerdict;

/* The launches of one name and shape. The figures are of the counted ones, if there are any. */
typedef struct {
    const Launch *launch; /* the first */
    uint64_t n_launches, n_counted;
    HardwareCounts predicted, counted;
    uint64_t copy_wavefronts; /* predicted for cp.async, which these counters leave out */
    Basis basis;
    bool complete;
    bool has_generic_atomics;
    CountsVerdict verdict;
} KernelCounts;

/* Runs the program again with counters. Returns KernelCounts in order of first launch, which must not outlive
 * the capture. `arch` overrides the kernels' own, and may be NULL. */
GArray *capture_measure_counts(Capture *capture, const Arch *arch, GError **error);

uint64_t counts_sum(const uint64_t counts[N_COUNTED]);
uint64_t counts_with_verdict(const GArray *kernels, CountsVerdict verdict);

/* The parts of the counters' excess, for a kernel that is COUNTS_EQUAL or COUNTS_OTHER_TRAFFIC. */
uint64_t counts_other_traffic(const KernelCounts *kernel);
uint64_t counts_global_atomics(const KernelCounts *kernel);
uint64_t counts_repeats_beside_wgmma(const KernelCounts *kernel);

const char *counts_verdict_name(CountsVerdict verdict);
const char *counted_name(CounterKind kind);
