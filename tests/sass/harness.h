/* Runs many kernels of one binary for the price of one disassembly, and compares what streams hold. */
#pragma once

#include "base/scratch.h"
#include "sass/run/grid.h"
#include "support/support.h"

#define GPU_FOLDER "tests/sass/gpu/"

typedef struct {
    Scratch *scratch;
    Cubin *cubin;
    GPtrArray *listings;
} Binary;

/* `kernels` are the mangled names to read; NULL for all. */
Binary *binary_open(const char *path, const char *arch, const char *const *kernels);
void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)
const Listing *binary_listing(const Binary *binary, const char *kernel);

/* A sink that keeps a stream as a multiset of lines, each of which starts with its kernel's name. */
typedef struct {
    Sink sink;
    GHashTable *counts; /* char * -> uint64_t * */
    const char *kernel;
    /* Set these before use. */
    const char *only_kernel;
    bool without_pcs; /* for comparing architectures: addresses count from `shared_start`, and ops by kind and
                         width */
    uint32_t shared_start;
    bool only_wavefronts; /* no shuffles, mbarriers, bulk copies or accesses to other blocks */
    bool with_effort;     /* the instruction counts and each block's cycles as well */
} Multiset;

Multiset *multiset_new(void);
void multiset_free(Multiset *multiset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Multiset, multiset_free)
void multiset_read_capture(Multiset *multiset, const char *path);
/* A line whose counts differ, or NULL. */
char *multiset_difference(const Multiset *a, const Multiset *b);

/* `launch` is a line as in launches.txt. Fails the test on an error. With `every_block`, no loop is folded
 * either. */
GridEffort binary_run(const Binary *binary, const char *launch, const GridOptions *options, Sink *sink);
/* Every instruction of every block, with no fast path. */
GridEffort binary_run_plainly(const Binary *binary, const char *launch, Sink *sink);
/* The global sectors of the whole launch; `plainly` runs every trip of every block. */
SectorTotals binary_count_sectors(const Binary *binary, const char *launch, bool plainly);
/* The lines of a file such as launches.txt, and the kernel that one names. */
char **read_launches(const char *path);
char *kernel_of(const char *launch);

/* Keeps the tests out of the user's cache. */
void use_scratch_cache(void);

/* Fails the test if the compiler does. */
void nvcc(const char *const *arguments);

/* Each of these frees the run. */
JsonNode *report_of(Run *run);
void assert_exact(Run *run, int64_t wavefronts);
/* Looks in the standard output if the status is 0, and else in the standard error. */
void assert_says(Run *run, int status, const char *part);
