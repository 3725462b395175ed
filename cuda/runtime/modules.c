/* Machine code, kernels and variables: those that nvcc's code registers, and the driver API's modules. A
 * module goes to banksim when it is first used. */
#include "runtime.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

/* Documented: the toolkit's fatbinary_section.h. */
#define WRAPPER_MAGIC 0x466243b1
#define FATBIN_MAGIC 0xba55ed50

typedef struct {
    uint32_t magic, version;
    const void *fatbin;
} FatbinWrapper;

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t content_bytes;
} FatbinHeader;

typedef struct Variable {
    CodeModule *module;
    const void *host_variable;
    const char *symbol;
    void **managed_pointer; /* where the host's code expects the address of a __managed__ variable */
    struct Variable *next;
} Variable;

struct CodeModule {
    const void *image;
    bool was_sent;
    cudaError_t status;
    uint32_t id;
};

static KernelHandle *kernels;
static Variable *variables;

/* No caller says how long an image is. */
static size_t
image_bytes(const void *image)
{
    FatbinHeader fatbin;
    Elf64_Ehdr elf;

    if (strncmp(image, ELFMAG, SELFMAG) == 0) {
        memcpy(&elf, image, sizeof elf);

        size_t sections_end = elf.e_shoff + (size_t) elf.e_shnum * elf.e_shentsize;
        size_t segments_end = elf.e_phoff + (size_t) elf.e_phnum * elf.e_phentsize;

        return sections_end > segments_end ? sections_end : segments_end;
    }
    if (strncmp(image, (const char *) &(uint32_t){ FATBIN_MAGIC }, sizeof fatbin.magic) != 0)
        return strlen(image); /* PTX */
    memcpy(&fatbin, image, sizeof fatbin);
    return fatbin.header_bytes + fatbin.content_bytes;
}

static CodeModule *
module_new(const void *image)
{
    CodeModule *module = allocate_zeroed(sizeof *module);
    bool is_wrapped = strncmp(image, (const char *) &(uint32_t){ WRAPPER_MAGIC }, sizeof(uint32_t)) == 0;

    module->image = is_wrapped ? ((const FatbinWrapper *) image)->fatbin : image;
    return module;
}

static cudaError_t
send_module(CodeModule *module)
{
    HostMessage message = { .code = HOST_LOAD_MODULE };
    LOCK_RUNTIME();

    if (!module->was_sent) {
        module->status = ask_with_text(&message, module->image, image_bytes(module->image), NULL);
        module->id = message.id;
        module->was_sent = true;
    }
    return module->status;
}

static cudaError_t
ask_for_symbol(CodeModule *module, const char *symbol, HostMessage *message, char **answer_text)
{
    cudaError_t status = send_module(module);

    message->id = module->id;
    return status != cudaSuccess ? status : ask_with_text(message, symbol, strlen(symbol), answer_text);
}

static KernelHandle *
add_kernel(CodeModule *module, const void *host_function, const char *symbol)
{
    KernelHandle *kernel = allocate_zeroed(sizeof *kernel);
    LOCK_RUNTIME();

    *kernel = (KernelHandle){ .module = module,
                              .host_function = host_function,
                              .symbol = strdup(symbol),
                              .carveout = -1,
                              .next = kernels };
    kernels = kernel;
    return kernel;
}

cudaError_t
find_kernel(const void *function, KernelHandle **found)
{
    HostMessage message = { .code = HOST_FIND_KERNEL };
    char *parameters = NULL;
    LOCK_RUNTIME();
    KernelHandle *kernel = kernels;

    while (kernel != NULL && kernel != function && kernel->host_function != function)
        kernel = kernel->next;
    if (function == NULL || kernel == NULL)
        return cudaErrorInvalidDeviceFunction;
    *found = kernel;
    if (kernel->parameters != NULL)
        return cudaSuccess;

    cudaError_t status = ask_for_symbol(kernel->module, kernel->symbol, &message, &parameters);

    if (status != cudaSuccess)
        return status;
    kernel->facts = message.kernel;
    kernel->parameters = (HostParameter *) parameters;
    kernel->n_parameters = message.text_bytes / sizeof *kernel->parameters;
    kernel->max_dynamic_shared_bytes = DEFAULT_SHARED_LIMIT_BYTES - kernel->facts.shared_bytes;
    return cudaSuccess;
}

static cudaError_t
locate_variable(CodeModule *module, const char *symbol, HostRange *range)
{
    HostMessage message = { .code = HOST_FIND_VARIABLE };
    cudaError_t status = ask_for_symbol(module, symbol, &message, NULL);

    *range = message.range;
    return status;
}

cudaError_t
find_variable(const void *host_variable, HostRange *range)
{
    LOCK_RUNTIME();

    for (const Variable *variable = variables; variable != NULL; variable = variable->next) {
        if (variable->host_variable == host_variable ||
            (variable->managed_pointer != NULL && *variable->managed_pointer == host_variable))
            return locate_variable(variable->module, variable->symbol, range);
    }
    return cudaErrorInvalidSymbol;
}

static void
add_variable(Variable variable)
{
    LOCK_RUNTIME();

    variable.next = variables;
    variables = memcpy(allocate_zeroed(sizeof variable), &variable, sizeof variable);
}

/* The toolkit's crt/host_runtime.h declares these. Arguments that we do not need are left off their ends. */

EXPORT_AS("__cudaRegisterFatBinary", CodeModule *, register_fatbin, (const void *wrapper))
{
    return module_new(wrapper);
}

EXPORT_AS("__cudaRegisterFatBinaryEnd", void, end_registration, (void) )
{
}

EXPORT_AS("__cudaUnregisterFatBinary", void, unregister_fatbin, (void) )
{
}

EXPORT_AS("__cudaRegisterFunction", void, register_function,
          (CodeModule * module, const void *host_function, UNUSED const char *unused, const char *symbol))
{
    add_kernel(module, host_function, symbol);
}

EXPORT_AS("__cudaRegisterVar", void, register_variable,
          (CodeModule * module, const void *host_variable, UNUSED const char *unused, const char *symbol))
{
    add_variable((Variable){ .module = module, .host_variable = host_variable, .symbol = symbol });
}

EXPORT_AS("__cudaRegisterManagedVar", void, register_managed_variable,
          (CodeModule * module, void **pointer, UNUSED const char *unused, const char *symbol))
{
    add_variable((Variable){
        .module = module, .host_variable = pointer, .symbol = symbol, .managed_pointer = pointer });
}

EXPORT_AS("__cudaInitModule", char, initialise_module, (CodeModule * module))
{
    HostRange range;
    LOCK_RUNTIME();

    for (const Variable *variable = variables; variable != NULL; variable = variable->next) {
        if (variable->module != module || variable->managed_pointer == NULL)
            continue;
        if (locate_variable(module, variable->symbol, &range) != cudaSuccess)
            return false;
        *variable->managed_pointer = (void *) range.address;
        ask(&(HostMessage){ .code = HOST_SHARE_VARIABLE, .range = range });
    }
    return true;
}

/* Any handle serves as any other, so a function stands for itself. */
EXPORT_AS("__cudaGetKernel", cudaError_t, get_kernel_to_launch, (const void **kernel, const void *function))
{
    *kernel = function;
    return cudaSuccess;
}

EXPORT_AS("cudaGetKernel", cudaError_t, get_kernel, (KernelHandle * *kernel, const void *function))
{
    return remember(find_kernel(function, kernel));
}

cudaError_t
cudaGetFuncBySymbol(cudaFunction_t *function, const void *symbol)
{
    return get_kernel((KernelHandle **) function, symbol);
}

CUresult
cuModuleLoadData(CUmodule *handle, const void *image)
{
    CodeModule *module = module_new(image);

    *handle = (CUmodule) module;
    return (CUresult) send_module(module);
}

CUresult
cuModuleLoadDataEx(CUmodule *handle, const void *image, UNUSED unsigned n_options,
                   UNUSED CUjit_option *options, UNUSED void **values)
{
    return cuModuleLoadData(handle, image);
}

CUresult
cuModuleLoadFatBinary(CUmodule *handle, const void *image)
{
    return cuModuleLoadData(handle, image);
}

CUresult
cuModuleLoad(CUmodule *handle, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = file >= 0 ? lseek(file, 0, SEEK_END) : -1;
    CUresult status = CUDA_ERROR_FILE_NOT_FOUND;

    if (size >= 0 && size <= HOST_MAX_TEXT_BYTES) {
        char *image = allocate_zeroed(size + sizeof(Elf64_Ehdr));

        if (pread(file, image, size, 0) == size)
            status = image_bytes(image) <= (size_t) size ? cuModuleLoadData(handle, image)
                                                         : CUDA_ERROR_INVALID_IMAGE;
        free(image);
    }
    if (file >= 0)
        close(file);
    return status;
}

/* The report still needs its kernels. */
CUresult
cuModuleUnload(UNUSED CUmodule module)
{
    return CUDA_SUCCESS;
}

CUresult
cuModuleGetFunction(CUfunction *function, CUmodule module, const char *symbol)
{
    LOCK_RUNTIME();
    KernelHandle *kernel = kernels;

    while (kernel != NULL && (kernel->module != (CodeModule *) module || strcmp(kernel->symbol, symbol) != 0))
        kernel = kernel->next;
    return (CUresult) find_kernel(kernel != NULL ? kernel : add_kernel((CodeModule *) module, NULL, symbol),
                                  (KernelHandle **) function);
}

CUresult
cuModuleGetGlobal(CUdeviceptr *address, size_t *size_bytes, CUmodule module, const char *symbol)
{
    HostRange range;
    cudaError_t status = locate_variable((CodeModule *) module, symbol, &range);

    if (status == cudaSuccess && address != NULL)
        *address = range.address;
    if (status == cudaSuccess && size_bytes != NULL)
        *size_bytes = range.size_bytes;
    return (CUresult) status;
}

/* A library is a module, and its kernels are functions. */
#define ALIAS(name, original)                                                                                \
    __typeof__(original) alias_##name __asm__(#name) __attribute__((alias(#original)))

ALIAS(cuLibraryLoadData, cuModuleLoadData);
ALIAS(cudaLibraryLoadData, cuModuleLoadData);
ALIAS(cuLibraryLoadFromFile, cuModuleLoad);
ALIAS(cudaLibraryLoadFromFile, cuModuleLoad);
ALIAS(cuLibraryGetKernel, cuModuleGetFunction);
ALIAS(cudaLibraryGetKernel, cuModuleGetFunction);
ALIAS(cuKernelGetFunction, cudaGetFuncBySymbol);
