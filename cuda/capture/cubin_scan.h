/* The little that the capture library must know of a cubin. The driver has loaded it, so it is sound. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const Elf64_Sym *next, *end;
    const char *names;
} Symbols;

/* `cubin` is aligned like its header. */
Symbols cubin_symbols(const char *cubin, size_t size);
/* The next kernel, or the next other function that has a section of its own; NULL at the end. */
const char *symbols_next_function(Symbols *symbols, bool is_kernel);

/* From sm_90 on, a shuffle that a diverged warp may reach lies between WARPSYNC.COLLECTIVE and ENDCOLLECTIVE.
 * Measured, H100 with CUDA 13.0: any patch there, even an empty one, is an illegal instruction. */
bool cubin_has_collective_shuffle(const char *cubin, size_t size);
