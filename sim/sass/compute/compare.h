/* Computes two versions of a kernel on the same inputs, and compares what they write. */
#pragma once

#include "sass/compiled_setup.h"

/* Of one launch or of several. It starts as all zeros. */
typedef struct {
    /* These count only the launches that showed the versions to be equal. */
    uint64_t n_launches, n_blocks, n_computed_blocks, n_bytes;
    bool used_random_inputs;
    bool differs;
    char why[320]; /* how they differ, or why a launch showed nothing; else empty */
} Comparison;

static inline bool
comparison_is_proof(const Comparison *comparison)
{
    return comparison->n_launches > 0 && !comparison->differs;
}

typedef struct {
    const Arch *arch;
    /* For each version, in the unit of work_to_compute(); 0 for a default that takes under a second. Of a
     * grid that needs more, only some blocks are computed: the first, the last and others evenly between. */
    uint64_t max_work;
    uint64_t seed;
} CompareOptions;

/* Adds a launch to the comparison. Both setups have the same device, which is left as it was. Random values
 * stand in for what is not known there, and for all inputs if the results are otherwise too plain to tell a
 * right version from a wrong one. */
void compare_launches(const LaunchSetup *original, const LaunchSetup *edited, CompareOptions options,
                      Comparison *comparison);

/* Likewise for the launch that both were opened with. */
void compare_compiled_kernels(CompiledKernel *original, CompiledKernel *edited, CompareOptions options,
                              Comparison *comparison);

/* Gives `setup` the device and the parameters of another version's, and its variables of the same names. The
 * caller frees the result after the setup. */
uint64_t *setup_share_inputs(LaunchSetup *setup, const LaunchSetup *other);
