#include "capture/patch_points.h"

#include "capture/log_format.h"

enum {
    INSTRUCTION_BYTES = 16,
    /* As `nvdisasm -hex` shows them for sm_90, sm_100 and sm_120. */
    OPCODE_MASK = 0x1ff,
    OPCODE_WARPSYNC = 0x148,
    OPCODE_SHFL = 0x189,
    OPCODE_ENDCOLLECTIVE = 0x11b,
    OPCODE_SYNCS_ARRIVE_OR_WAIT = 0x1a7,
    OPCODE_CLUSTER_BARRIER = 0x1c7,
};

/* The Sanitizer_InstructionIds that the headers of CUDA 12.1 lack. The library that is loaded may be newer
 * than the headers, and refuses an id that it does not know. */
enum {
    POINT_ASYNC_STORE = 26,
    POINT_ASYNC_REDUCTION = 27,
    POINT_BULK_COPY_GLOBAL_TO_SHARED = 30,
    POINT_MEMSET_SHARED = 32,
    POINT_BULK_COPY_SHARED_TO_GLOBAL = 35,
    POINT_BULK_COPY_SHARED_TO_SHARED = 36,
    POINT_BULK_REDUCTION_SHARED_TO_GLOBAL = 37,
    POINT_BULK_REDUCTION_SHARED_TO_SHARED = 38,
};

static const struct {
    int id;
    OptionalPatch option; /* 0 where capture cannot do without it */
    const char *function;
} points[] = {
    { SANITIZER_INSTRUCTION_BLOCK_ENTER, 0, "banksim_on_block" },
    { SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, 0, "banksim_on_access" },
    { SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, 0, "banksim_on_matrix" },
    { SANITIZER_INSTRUCTION_MEMCPY_ASYNC, 0, "banksim_on_copy" },
    { SANITIZER_INSTRUCTION_WARPGROUP_MMA_ASYNC, 0, "banksim_on_warpgroup" },
    { SANITIZER_INSTRUCTION_SHFL, SEES_SHUFFLES, "banksim_on_shuffle" },
    { SANITIZER_INSTRUCTION_CUDA_BARRIER, SEES_MBARRIERS, "banksim_on_mbarrier" },
    { SANITIZER_INSTRUCTION_REMOTE_SHARED_MEMORY_ACCESS, SEES_OTHER_BLOCKS, "banksim_on_remote" },
    /* Measured, H100 with version 13.0: without this, the patch above faults a -G kernel whose generic access
     * lands in local memory. */
    { SANITIZER_INSTRUCTION_LOCAL_MEMORY_ACCESS, SEES_OTHER_BLOCKS, "banksim_ignore_access" },
    { SANITIZER_INSTRUCTION_BLOCK_EXIT, SEES_EXITS, "banksim_on_exit" },
    { POINT_ASYNC_STORE, SEES_ASYNC_STORES, "banksim_on_async_store" },
    { POINT_ASYNC_REDUCTION, SEES_ASYNC_STORES, "banksim_on_async_reduction" },
    { POINT_BULK_COPY_GLOBAL_TO_SHARED, SEES_BULK_COPIES, "banksim_on_bulk_load" },
    { POINT_BULK_COPY_SHARED_TO_GLOBAL, SEES_BULK_COPIES, "banksim_on_bulk_store" },
    { POINT_BULK_REDUCTION_SHARED_TO_GLOBAL, SEES_BULK_COPIES, "banksim_on_bulk_store" },
    { POINT_BULK_COPY_SHARED_TO_SHARED, SEES_BULK_COPIES, "banksim_on_bulk_move" },
    { POINT_BULK_REDUCTION_SHARED_TO_SHARED, SEES_BULK_COPIES, "banksim_on_bulk_move" },
    { POINT_MEMSET_SHARED, SEES_BULK_FILLS, "banksim_on_bulk_fill" },
};

static void
scan_code(const ElfSection *code, CodeTraits *traits)
{
    bool has_shuffled = false; /* since the last WARPSYNC */

    for (uint64_t at = 0; code->bytes != NULL && at + INSTRUCTION_BYTES <= code->size_bytes;
         at += INSTRUCTION_BYTES) {
        unsigned opcode = (code->bytes[at] | code->bytes[at + 1] << 8) & OPCODE_MASK;

        traits->has_collective_shuffle |= opcode == OPCODE_ENDCOLLECTIVE && has_shuffled;
        traits->has_mbarrier_unit |= opcode == OPCODE_SYNCS_ARRIVE_OR_WAIT;
        traits->has_cluster_barrier |= opcode == OPCODE_CLUSTER_BARRIER;
        has_shuffled = opcode == OPCODE_SHFL || (has_shuffled && opcode != OPCODE_WARPSYNC);
    }
}

CodeTraits
code_traits_of(const ElfImage *image)
{
    CodeTraits traits = { 0 };

    for (size_t i = 0; i < image->n_sections; i++)
        if (elf_section_is_code(&image->sections[i]))
            scan_code(&image->sections[i], &traits);
    return traits;
}

static unsigned
safe_options(CodeTraits traits)
{
    unsigned options = SEES_BULK_COPIES | SEES_BULK_FILLS | SEES_ASYNC_STORES;

    /* From sm_90 on, a shuffle that a diverged warp may reach is collective.
     * Measured, H100 with CUDA 13.0: any patch there, even an empty one, is an illegal instruction. */
    if (!traits.has_collective_shuffle)
        options |= SEES_SHUFFLES;
    /* Before sm_90 an mbarrier is worked by plain loads, stores and atomics, which are patched as such. */
    if (traits.has_mbarrier_unit)
        options |= SEES_MBARRIERS;
    /* Blocks must meet at this barrier before they use each other's memory. Other modules are spared the
     * cost. */
    if (traits.has_cluster_barrier)
        options |= SEES_OTHER_BLOCKS | SEES_EXITS;
    return options;
}

unsigned
patch_points_choose(CUmodule module, CodeTraits traits)
{
    unsigned options = safe_options(traits), refused = 0;

    for (size_t i = 0; i < sizeof points / sizeof *points; i++) {
        if (points[i].option != 0 && (points[i].option & options) == 0)
            continue;

        SanitizerResult result = sanitizer.PatchInstructions(points[i].id, module, points[i].function);
        if (points[i].option == 0)
            sanitizer_did("choose the instructions to patch", result);
        else if (result != SANITIZER_SUCCESS)
            refused |= points[i].option;
    }
    return options & ~refused;
}
