#include "capture/modules.h"

#include "capture/log.h"
#include "capture/patch_points.h"
#include "capture/selection.h"

#include <stdlib.h>
#include <string.h>

struct Module {
    Module *next;
    CUmodule handle;
    Kernel *kernels;
    bool is_patched;
    CodeTraits traits;
    unsigned optional_patches;
    uint64_t cubin_id; /* 0 until it is saved */
    ElfImage *image;   /* NULL if the driver showed no cubin */
    size_t cubin_bytes;
    _Alignas(Elf64_Ehdr) char cubin[]; /* the driver's copy lasts only for the callback */
};

static bool
has_wanted_kernel(const Module *module)
{
    for (size_t i = 0; module->image != NULL && i < module->image->n_symbols; i++) {
        const ElfSymbol *symbol = &module->image->symbols[i];

        if (symbol->is_kernel && elf_symbol_starts_code(module->image, symbol) &&
            selection_takes_kernel(symbol->name))
            return true;
    }
    return false;
}

static void
patch_module(Modules *modules, Module *module, const Sanitizer_ResourceModuleData *loaded)
{
    if (!modules->has_patches)
        modules->has_patches = sanitizer_did(
            "load the patches", sanitizer.AddPatchesFromFile(getenv(CAPTURE_ENV_PATCHES), loaded->context));
    if (!modules->has_patches)
        return;
    module->traits = code_traits_of(module->image);
    module->optional_patches = patch_points_choose(module->handle, module->traits);
    module->is_patched = sanitizer_did("patch a module", sanitizer.PatchModule(loaded->module));
}

void
modules_add(Modules *modules, const Sanitizer_ResourceModuleData *loaded)
{
    size_t size = loaded->pCubin != NULL ? loaded->cubinSize : 0;
    Module *module = malloc(sizeof *module + size);

    if (module == NULL)
        return;
    *module = (Module){ .next = modules->first, .handle = loaded->module, .cubin_bytes = size };
    if (size > 0)
        memcpy(module->cubin, loaded->pCubin, size);
    module->image = elf_image_read(module->cubin, size);
    modules->first = module;
    /* Patched code is slow even when it records nothing. */
    if (has_wanted_kernel(module))
        patch_module(modules, module, loaded);
}

static Module **
find_link(Modules *modules, CUmodule handle)
{
    Module **link = &modules->first;

    while (*link != NULL && (*link)->handle != handle)
        link = &(*link)->next;
    return link;
}

void
modules_remove(Modules *modules, CUmodule handle)
{
    Module **link = find_link(modules, handle);
    Module *module = *link;

    if (module == NULL)
        return;
    *link = module->next;
    for (Kernel *kernel = module->kernels, *next; kernel != NULL; kernel = next) {
        next = kernel->next;
        free(kernel);
    }
    elf_image_free(module->image);
    free(module);
}

void
modules_clear(Modules *modules)
{
    while (modules->first != NULL)
        modules_remove(modules, modules->first->handle);
}

Kernel *
modules_find_kernel(Modules *modules, const Sanitizer_LaunchData *launch)
{
    Module *module = *find_link(modules, launch->module);

    if (module == NULL)
        return NULL;
    for (Kernel *kernel = module->kernels; kernel != NULL; kernel = kernel->next)
        if (kernel->function == launch->function)
            return kernel;

    Kernel *kernel = malloc(sizeof *kernel);
    if (kernel != NULL) {
        *kernel = (Kernel){ .next = module->kernels,
                            .function = launch->function,
                            .image = module->image,
                            .is_patched = module->is_patched,
                            .is_taken = selection_takes_kernel(launch->functionName) };
        module->kernels = kernel;
    }
    return kernel;
}

static void
log_function(const Module *module, const char *name, int log)
{
    FunctionChunk chunk = { 0 };

    if (sanitizer.GetFunctionPcAndSize(module->handle, name, &chunk.pc, &chunk.size_bytes) ==
        SANITIZER_SUCCESS)
        log_write(log, CHUNK_FUNCTION, &chunk, sizeof chunk, name, strlen(name));
}

void
modules_log_kernel(Modules *modules, Kernel *kernel, const Sanitizer_LaunchData *launch, int log)
{
    Module *module = *find_link(modules, launch->module);

    if (kernel->is_logged || module == NULL)
        return;
    if (module->cubin_id == 0)
        module->cubin_id = log_save_cubin(log, module->cubin, module->cubin_bytes);
    kernel->is_logged = true;
    kernel->index = modules->n_kernels_logged++;

    KernelChunk chunk = { .cubin_id = module->cubin_id, .optional_patches = module->optional_patches };
    log_write(log, CHUNK_KERNEL, &chunk, sizeof chunk, launch->functionName, strlen(launch->functionName));
    log_function(module, launch->functionName, log);
    for (size_t i = 0; module->image != NULL && i < module->image->n_symbols; i++) {
        const ElfSymbol *symbol = &module->image->symbols[i];

        if (!symbol->is_kernel && elf_symbol_starts_code(module->image, symbol))
            log_function(module, symbol->name, log);
    }
}
