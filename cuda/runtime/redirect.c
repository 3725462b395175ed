/* nvcc links the runtime statically by default, where a preloaded library cannot replace it by name. So the
 * first instructions of each of its functions are overwritten with a jump to ours. */
#include "runtime.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define OWN_NAME "libcuda.so.1"

/* Our function for a name of either API; NULL if the toolkit that we were built with has no such name. */
static void *
find_entry_point(const char *name)
{
    static void *self;
    char plain[128];
    LOCK_RUNTIME();

    if (self == NULL)
        self = dlopen(OWN_NAME, RTLD_NOW | RTLD_NOLOAD);
    snprintf(plain, sizeof plain, "%s", name);

    /* These suffixes choose the per-thread default stream, which behaves like any other here. */
    char *suffix = strrchr(plain, '_');

    if (suffix != NULL && (strcmp(suffix, "_ptsz") == 0 || strcmp(suffix, "_ptds") == 0))
        *suffix = '\0';
    return strncmp(plain, "cu", 2) == 0 || strncmp(plain, "__cuda", 6) == 0 ? dlsym(self, plain) : NULL;
}

typedef uint64_t Word;

#define EIGHT(make, p)                                                                                       \
    make(p##0), make(p##1), make(p##2), make(p##3), make(p##4), make(p##5), make(p##6), make(p##7)
#define ALL_ARGUMENTS(make) EIGHT(make, a), EIGHT(make, b), EIGHT(make, c), EIGHT(make, d)
#define DECLARED(name) UNUSED Word name
#define NAMED(name) name

/* Every one of these libraries reports success as 0. banksim takes any pointer among the given arguments for
 * an output. Words past the real arguments are the caller's stack, which is safe to read. */
#define DEFINE_SKIP(function, library, ...)                                                                  \
    static Word function(ALL_ARGUMENTS(DECLARED))                                                            \
    {                                                                                                        \
        HostMessage message = { .code = HOST_NOTE_SKIPPED, .arguments = { __VA_ARGS__ } };                   \
                                                                                                             \
        ask_with_text(&message, library, strlen(library), NULL);                                             \
        return 0;                                                                                            \
    }
#define DEFINE_SKIP_OF_ANY(prefix, library) DEFINE_SKIP(skip_##prefix, library, ALL_ARGUMENTS(NAMED))

FOR_EACH_SKIPPED_LIBRARY(DEFINE_SKIP_OF_ANY)

/* The usual calls have one output, so their inputs stay known. Its place is that in cublas_api.h and its kin.
 */
DEFINE_SKIP(skip_output_1, "cuRAND", a1)
DEFINE_SKIP(skip_output_10, "cuBLAS", b2)
DEFINE_SKIP(skip_output_11, "cuBLAS", b3)
DEFINE_SKIP(skip_output_12, "cuBLAS", b4)
DEFINE_SKIP(skip_output_14, "cuBLAS", b6)
DEFINE_SKIP(skip_output_16, "cuBLAS", c0)

static Word
skip_set_up(void)
{
    return 0;
}

static void *
find_replacement(const char *name)
{
#define ROW(prefix, library) { #prefix "*", skip_##prefix },
    /* The first pattern that matches holds. */
    static const struct {
        const char *pattern;
        void *skip;
    } calls[] = { /* These need no GPU, and do not return a status. */
                  { "cu@(blas|dnn|fft|rand|solver|sparse)*@(String|StatusName|ErrorName|Version)*", NULL },
                  { "cublas[SDCZH]gemm?(3m)?(Batched)?(_v2)?(_64)", skip_output_12 },
                  { "cublas@(Gemm?(Batched)Ex|[SC]gemmEx|[SDCZH]gemmStridedBatched)?(_64)", skip_output_14 },
                  { "cublasGemmStridedBatchedEx?(_64)", skip_output_16 },
                  { "cublas@(LtMatmul|[SDCZ]gemv_v2?(_64))", skip_output_10 },
                  { "cublas[SDCZ]geam?(_64)", skip_output_11 },
                  { "curandGenerate!(Seeds)", skip_output_1 },
                  /* These move data, or are handed outputs. */
                  { "cublas@([GS]et@(Vector|Matrix)*|LtMatmulDescSetAttribute)", skip_cublas },
                  { "cu@(blas|fft|rand)*@(Create|Destroy|Init|Plan|Seeds|[GS]et[A-Z])*", skip_set_up },
                  FOR_EACH_SKIPPED_LIBRARY(ROW)
    };

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (fnmatch(calls[i].pattern, name, FNM_EXTMATCH) == 0)
            return calls[i].skip;
    }
    return find_entry_point(name);
}

/* Compilers start functions 16 bytes apart, so the jump fits even a shorter one. */
static void
write_jump(uintptr_t from, const void *to)
{
    uint8_t jump[14] = { 0xff, 0x25 }; /* x86-64: jump to the address that follows */
    uintptr_t page = from & -(uintptr_t) sysconf(_SC_PAGESIZE);
    size_t size = from + sizeof jump - page;

    memcpy(jump + sizeof jump - sizeof to, &to, sizeof to);
    if (mprotect((void *) page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) {
        perror("banksim: cannot redirect the CUDA runtime");
        _exit(EXIT_FAILURE);
    }
    memcpy((void *) from, jump, sizeof jump);
    mprotect((void *) page, size, PROT_READ | PROT_EXEC);
}

static int
redirect_object(struct dl_phdr_info *object, UNUSED size_t size, void *own_base)
{
    char program[64], *list = NULL, *rest = NULL;
    const char *path = object->dlpi_name[0] != '\0' ? object->dlpi_name : program;

    snprintf(program, sizeof program, "/proc/%d/exe", getpid());
    if (object->dlpi_addr == (uintptr_t) own_base ||
        ask_with_text(&(HostMessage){ .code = HOST_LIST_FUNCTIONS }, path, strlen(path), &list) !=
            cudaSuccess)
        return 0;
    for (char *line = strtok_r(list, "\n", &rest); line != NULL; line = strtok_r(NULL, "\n", &rest)) {
        char *name;
        uintptr_t address = object->dlpi_addr + strtoull(line, &name, 16);
        const void *replacement = find_replacement(name + 1);

        if (replacement != NULL)
            write_jump(address, replacement);
    }
    free(list);
    return 0;
}

void
redirect_loaded_code(void)
{
    Dl_info self;

    dladdr(&device, &self);
    dl_iterate_phdr(redirect_object, self.dli_fbase);
}

/* Only NVIDIA's own code asks for these private tables. */
CUresult
cuGetExportTable(const void **table, UNUSED const CUuuid *id)
{
    *table = NULL;
    ask(&(HostMessage){ .code = HOST_NOTE_STRIPPED });
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* The headers map a name to its newest version, and so do we. */
static cudaError_t
get_driver_function(const char *name, void **function, int *result)
{
    char versioned[128];

    snprintf(versioned, sizeof versioned, "%s_v2", name);
    *function = find_entry_point(versioned);
    if (*function == NULL)
        *function = find_entry_point(name);
    if (result != NULL)
        *result = *function != NULL ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return cudaSuccess;
}

EXPORT_AS("cuGetProcAddress_v2", cudaError_t, get_proc_address,
          (const char *name, void **function, UNUSED int version, UNUSED uint64_t flags, int *result))
{
    return get_driver_function(name, function, result);
}

EXPORT_AS("cudaGetDriverEntryPoint", cudaError_t, get_entry_point,
          (const char *name, void **function, UNUSED uint64_t flags, int *result))
{
    return get_driver_function(name, function, result);
}

EXPORT_AS("cudaGetDriverEntryPointByVersion", cudaError_t, get_entry_point_by_version,
          (const char *name, void **function, UNUSED unsigned version, UNUSED uint64_t flags, int *result))
{
    return get_driver_function(name, function, result);
}
