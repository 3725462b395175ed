/* The modules of one context: patching them, and describing their kernels in the log. */
#pragma once

#include "capture/sanitizer_api.h"
#include "sass/binary/elf_image.h"

typedef struct Module Module;

typedef struct {
    Module *first;
    bool has_patches;
    uint32_t n_kernels_logged;
} Modules;

typedef struct Kernel {
    struct Kernel *next;
    CUfunction function;
    const ElfImage *image; /* of its module; may be NULL */
    bool is_taken;         /* by the filter */
    bool is_patched;
    bool is_logged;
    uint32_t index; /* in the log */
} Kernel;

void modules_add(Modules *modules, const Sanitizer_ResourceModuleData *loaded);
void modules_remove(Modules *modules, CUmodule handle);
void modules_clear(Modules *modules);

/* NULL for a kernel of the driver's own, whose module we were never shown. */
Kernel *modules_find_kernel(Modules *modules, const Sanitizer_LaunchData *launch);

/* Saves the kernel's cubin and where its code lies, the first time. */
void modules_log_kernel(Modules *modules, Kernel *kernel, const Sanitizer_LaunchData *launch, int log);
