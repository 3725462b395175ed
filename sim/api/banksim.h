/* libbanksim: the cost of CUDA shared-memory accesses, without a GPU.
 *
 *     cc tuner.c $(pkg-config --cflags --libs banksim)
 *
 * Errors   A function that fails returns NULL or false and, unless `error` is NULL, stores a BanksimError
 *          there for the caller to free. Nothing prints or exits, but running out of memory aborts.
 * Threads  There is no global state. Any number of threads may pass one object as a const argument.
 * Growth   Later versions add functions, option names and enum values, use BanksimCost's reserved members,
 *          and append members to the structs that the library allocates. Never copy or allocate those. */
#ifndef BANKSIM_H
#define BANKSIM_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define BANKSIM_LANES 32
#define BANKSIM_ALL_LANES 0xffffffffu
#define BANKSIM_NO_PC UINT64_MAX
#define BANKSIM_NO_SOURCE UINT64_MAX

/* "MAJOR.MINOR.PATCH" of the library that is loaded. */
const char *banksim_version(void);

/* The program's exit statuses. */
typedef enum {
    BANKSIM_BAD_INPUT = 2,
    BANKSIM_TOOL_MISSING = 3,
    BANKSIM_CANCELLED = 130
} BanksimErrorCode;

typedef struct {
    BanksimErrorCode code;
    const char *message;
} BanksimError;

/* This and every other _free function accept NULL. */
void banksim_error_free(BanksimError *error);

/* How far to trust a figure, from most to least. A sum has the weakest basis of its terms. */
typedef enum {
    BANKSIM_MEASURED,
    BANKSIM_PUBLISHED,
    BANKSIM_ASSUMED,
    BANKSIM_ESTIMATE,
    BANKSIM_DATA_DEPENDENT
} BanksimBasis;

/* The one struct that callers allocate; it is always 64 bytes. A shuffle adds to `cycles` only. */
typedef struct {
    uint64_t requests;
    uint64_t wavefronts;
    uint64_t conflicts; /* wavefronts beyond the ideal */
    uint64_t cycles;    /* for which the shared-memory pipe is busy */
    uint64_t bytes_used;
    uint32_t basis; /* a BanksimBasis */
    uint32_t reserved[5];
} BanksimCost;

/* ---- Requests: one instruction executed by one warp. Pricing allocates nothing. ---- */

typedef struct BanksimInstruction BanksimInstruction;

/* `mnemonic` is SASS, such as "LDS.128" or "LDSM.16.M88.4". `arch` is such as "sm_80"; NULL is sm_90. */
BanksimInstruction *banksim_instruction_new(const char *mnemonic, const char *arch, BanksimError **error);
void banksim_instruction_free(BanksimInstruction *instruction);

/* Bit t of `active` is set when lane t takes part. `shared` holds the byte address of each of the 32 lanes.
 * `global` likewise holds the sources of a cp.async (LDGSTS), and is NULL for other instructions.
 * BANKSIM_NO_SOURCE marks a lane that reads nothing and only fills in zeros. */
bool banksim_price(const BanksimInstruction *instruction, uint32_t active, const uint32_t *shared,
                   const uint64_t *global, BanksimCost *cost, BanksimError **error);

/* Sums `n` requests. `active` holds n masks, or is NULL when all lanes take part; `shared` and `global` hold
 * n rows of 32 addresses. `each` receives n costs, unless it is NULL. */
bool banksim_price_batch(const BanksimInstruction *instruction, size_t n, const uint32_t *active,
                         const uint32_t *shared, const uint64_t *global, BanksimCost *each,
                         BanksimCost *total, BanksimError **error);

/* ---- Sources: whatever the program reads. Each use reads the file afresh. ---- */

typedef struct BanksimSource BanksimSource;

BanksimSource *banksim_source_file(const char *path);
BanksimSource *banksim_source_layout(const char *text);
/* The launches of several sources, one after the other. The sources must outlive it. Each takes "arch",
 * "gpu", "seed", "sample-blocks" and "max-steps" from the list, unless it has its own. */
BanksimSource *banksim_source_list(const BanksimSource *const *sources, size_t n_sources);
void banksim_source_free(BanksimSource *source);

/* Sets an option, named and written as the program's flag:
 *     "arch", "gpu", "seed", "sample-blocks", "kernel", "grid", "block", "cluster", "smem", "args",
 *     "max-steps", "by", and for banksim_fix "top", and "no-descriptor", which is "1" or "0"
 * These add to a list, in which a macro's later definition replaces its earlier one:
 *     "define", "array", "include", "nvcc-flag", "at" (for banksim_fix) */
bool banksim_source_set(BanksimSource *source, const char *name, const char *value, BanksimError **error);

/* Lets "args" name these bytes wherever it can name a file, as in "@name" and "=name". They are not copied,
 * and must stay valid while the source is used. */
void banksim_source_set_buffer(BanksimSource *source, const char *name, const void *bytes, size_t size);

/* Once `*flag` is not 0, every use of the source soon fails with BANKSIM_CANCELLED, and ends the compiler or
 * program that it started. Another thread or a signal handler sets the flag. */
void banksim_source_set_cancel(BanksimSource *source, const volatile sig_atomic_t *flag);

/* Keeps compiled code in memory, so that a file is compiled once for any number of launches and commands. It
 * is compiled again when the file or a compiler's option changes, but not when a header does. Sources on any
 * number of threads may share a cache, which must outlive them. */
typedef struct BanksimCache BanksimCache;

BanksimCache *banksim_cache_new(void);
void banksim_cache_free(BanksimCache *cache);
void banksim_source_set_cache(BanksimSource *source, BanksimCache *cache);

typedef struct {
    const char *kernel;
    const char *at; /* "file:line", a label, or "" */
    const char *op;
    uint64_t pc; /* or BANKSIM_NO_PC */
    BanksimCost cost;
} BanksimSite;

typedef struct {
    const char *name;
    uint64_t n_launches;
    BanksimCost cost;
    size_t n_sites;
    const BanksimSite *const *sites; /* most conflicts first */
} BanksimKernel;

typedef struct {
    const char *arch;
    bool complete; /* false when anything was unknown or not modelled: the costs are then lower bounds */
    BanksimCost cost;
    size_t n_kernels;
    const BanksimKernel *const *kernels;
    size_t n_notes;
    const char *const *notes; /* what was left out, and other remarks */
} BanksimReport;

BanksimReport *banksim_predict(const BanksimSource *source, BanksimError **error);
void banksim_report_free(BanksimReport *report);

typedef struct {
    const BanksimSite *site; /* its cost is that of one repeat of this request */
    uint64_t repeats;
    uint32_t active;
    const uint32_t *shared;
    const uint64_t *global; /* NULL unless it is a cp.async */
} BanksimRequest;

/* The request is valid during the call. Returning false ends the reading early, which is no error. */
typedef bool (*BanksimVisitor)(const BanksimRequest *request, void *data);

/* Shows every request whose addresses are known to `visit`, on the calling thread. */
bool banksim_read(const BanksimSource *source, BanksimVisitor visit, void *data, BanksimError **error);

/* ---- Fixes: better layouts for the arrays that have conflicts. ---- */

typedef struct {
    const char *kernel;
    const char *array;
    unsigned rank;           /* 0 for the best fix of this array, 1 for the next, ... */
    const char *kind;        /* "padding", "swizzle", ... */
    const char *title;       /* "pad each row by 1 element" */
    const char *code;        /* CUDA C++ to paste */
    const char *cute;        /* the same as a CuTe layout, or NULL */
    int32_t bytes_added;     /* per block */
    BanksimCost cost_before; /* of the requests that touch the array */
    BanksimCost cost_after;
} BanksimFix;

typedef struct {
    bool complete;
    BanksimCost cost_before; /* of the whole source */
    BanksimCost cost_after;  /* with the best fix of every array */
    size_t n_fixes;          /* 0 when there are no conflicts, or nothing helps */
    const BanksimFix *const *fixes;
    const char *layout; /* with those best fixes; NULL unless the source is a layout that can be rewritten */
} BanksimFixes;

BanksimFixes *banksim_fix(const BanksimSource *source, BanksimError **error);
void banksim_fixes_free(BanksimFixes *fixes);

/* ---- Commands: all that the program reports, such as floors, occupancy, time, sweeps and patches. ---- */

typedef struct {
    bool passed;      /* false when a check failed, such as --max-conflicts or --baseline */
    const char *text; /* what the program would print; empty with "--json", which saves making it */
    size_t text_bytes;
    const char *warnings; /* what it would print on standard error */
    const char *json;     /* what it would print with --json; NULL for "plot" */
} BanksimResult;

/* Runs "predict", "explain", "fix" or "plot" in this process. `flags` are the program's, ended by NULL, and
 * may be NULL. They add to the source's options, of which "by", "top", "at" and "no-descriptor" do not apply
 * here. For example:
 *
 *     banksim_run(source, "predict", (const char *[]){ "--gpu=h100", NULL }, &error)
 *     banksim_run(source, "predict", (const char *[]){ "--sweep=PAD=0..8", NULL }, &error)
 *     banksim_run(source, "plot", (const char *[]){ "-o", "report.html", NULL }, &error) */
BanksimResult *banksim_run(const BanksimSource *source, const char *command, const char *const *flags,
                           BanksimError **error);
void banksim_result_free(BanksimResult *result);

/* A value of the JSON by its path, such as "kernels[0].time_us", "kernels[0].occupancy" or
 * "kernels[0].floor_us". A flag gives 1 or 0, and an array its length. NaN or NULL when there is no such
 * value. */
double banksim_result_number(const BanksimResult *result, const char *path);
const char *banksim_result_string(const BanksimResult *result, const char *path);

/* ---- The GPUs that "gpu" names. ---- */

typedef struct {
    const char *name;
    const char *arch;
    uint32_t n_sms, boost_clock_mhz;
    uint32_t memory_bus_bits, memory_gb_per_s;
    uint32_t shared_bytes_per_sm, shared_bytes_per_block;
    uint32_t threads_per_sm, registers_per_sm;
} BanksimGpu;

/* The names, from index 0 on; NULL past the last. */
const char *banksim_gpu_name(size_t index);
BanksimGpu *banksim_gpu_new(const char *name, BanksimError **error);
void banksim_gpu_free(BanksimGpu *gpu);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
