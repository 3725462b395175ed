/* Which instructions of a module are patched, and with which function of patches.cu. */
#pragma once

#include "capture/sanitizer_api.h"
#include "sass/binary/elf_image.h"

/* What any function of a module has. */
typedef struct {
    bool has_collective_shuffle; /* between WARPSYNC.COLLECTIVE and ENDCOLLECTIVE */
    bool has_mbarrier_unit;
    bool has_cluster_barrier;
} CodeTraits;

CodeTraits code_traits_of(const ElfImage *image);

/* Tells Compute Sanitizer, and returns the OptionalPatch bits of what it will show. */
unsigned patch_points_choose(CUmodule module, CodeTraits traits);
