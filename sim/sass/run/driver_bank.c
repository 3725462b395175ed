/* Constant bank 0, in which the driver tells a kernel about its launch. */
#include "sass/run/setup_parts.h"

#include <math.h>

enum {
    FIRST_SM_WITH_NEW_BANK = 100,
};

/* Where the driver puts things, as seen in what nvcc emits to read them. 0 is "not known". */
typedef struct {
    uint32_t block, grid, stack_top, dynamic_shared, shared_window, local_window, constant_window;
    uint32_t first_parameter; /* its generic address */
    uint32_t grid_workspace;
    uint32_t has_clusters, cluster, cluster_inverse, clusters, cluster_blocks;
} DriverBank;

#define FIRST_WORDS                                                                                          \
    .block = 0, .grid = 0xc, .shared_window = 0x18, .local_window = 0x20, .stack_top = 0x28,                 \
    .dynamic_shared = 0x2c

static DriverBank
driver_bank(unsigned sm)
{
    if (sm >= FIRST_SM_WITH_NEW_BANK)
        return (DriverBank){
            .block = 0x360,
            .grid = 0x370,
            .stack_top = 0x37c,
            .local_window = 0x2f8,
            .constant_window = 0x120,
            .dynamic_shared = 0x2ac,
            .first_parameter = 0x348,
            .grid_workspace = 0x254,
            .has_clusters = 0x36c,
            .cluster = 0x2a0,
            .cluster_inverse = 0x2b0,
            .clusters = 0x2c0,
            .cluster_blocks = 0x2cc,
        };
    if (sm >= FIRST_SM_WITH_CLUSTERS)
        return (DriverBank){
            FIRST_WORDS,
            .constant_window = 0xd0,
            .first_parameter = 0x198,
            .grid_workspace = 0x44,
            .has_clusters = 0x140,
            .cluster = 0x144,
            .cluster_inverse = 0x150,
            .clusters = 0x15c,
            .cluster_blocks = 0x188,
        };
    return (DriverBank){ FIRST_WORDS, .constant_window = sm >= 80 ? 0x50 : 0x40, .grid_workspace = 0x8c };
}

static void
set_driver_words(LaunchSetup *setup, uint32_t address, const uint32_t *words, unsigned n_words)
{
    set_bank_bytes(setup, 0, address, words, n_words * sizeof *words, (Cause){ 0 });
}

void
setup_set_cluster(LaunchSetup *setup, Dim3 size)
{
    DriverBank at = driver_bank(cubin_sm(setup->listing->cubin));
    uint32_t *cluster = setup->cluster;

    setup->has_clusters = size.x != 0;
    memcpy(cluster, (uint32_t[]){ MAX(size.x, 1), MAX(size.y, 1), MAX(size.z, 1) }, sizeof setup->cluster);
    setup->clusters =
        (Dim3){ setup->grid.x / cluster[0], setup->grid.y / cluster[1], setup->grid.z / cluster[2] };
    if (!at.cluster)
        return;
    set_driver_words(setup, at.has_clusters, (uint32_t[]){ setup->has_clusters }, 1);
    set_driver_words(setup, at.cluster, cluster, N_BLOCK_AXES);
    set_driver_words(setup, at.clusters,
                     (uint32_t[]){ setup->clusters.x, setup->clusters.y, setup->clusters.z }, N_BLOCK_AXES);
    set_driver_words(setup, at.cluster_blocks, (uint32_t[]){ setup_cluster_blocks(setup) }, 1);
    /* Code finds %clusterid by truncating blockIdx times this float, so it must not fall short of the
     * inverse. */
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        float inverse = 1.0F / (float) cluster[axis];

        if ((double) inverse * cluster[axis] < 1)
            inverse = nextafterf(inverse, 1);
        set_bank_bytes(setup, 0, at.cluster_inverse + axis * sizeof inverse, &inverse, sizeof inverse,
                       (Cause){ 0 });
    }
}

/* Code reads it as %envreg1 and %envreg2, the upper word first. */
void
setup_set_grid_workspace(LaunchSetup *setup, uint64_t address)
{
    set_driver_words(setup, driver_bank(cubin_sm(setup->listing->cubin)).grid_workspace,
                     (uint32_t[]){ address >> 32, address }, 2);
}

void
fill_driver_bank(LaunchSetup *setup)
{
    const Function *kernel = setup->listing->function;
    DriverBank at = driver_bank(cubin_sm(setup->listing->cubin));

    set_driver_words(setup, at.block, (uint32_t[]){ setup->block.x, setup->block.y, setup->block.z },
                     N_BLOCK_AXES);
    set_driver_words(setup, at.grid, (uint32_t[]){ setup->grid.x, setup->grid.y, setup->grid.z },
                     N_BLOCK_AXES);
    set_driver_words(setup, at.stack_top, (uint32_t[]){ STACK_TOP_BYTES }, 1);
    set_driver_words(setup, at.local_window, (uint32_t[]){ 0, WINDOW_LOCAL }, 2);
    set_driver_words(setup, at.constant_window, (uint32_t[]){ 0, WINDOW_CONSTANT }, 2);
    set_driver_words(setup, at.shared_window, (uint32_t[]){ 0, WINDOW_SHARED }, at.shared_window ? 2 : 0);
    set_driver_words(setup, at.dynamic_shared, &setup->dynamic_shared_bytes, 1);
    set_driver_words(setup, at.first_parameter, (uint32_t[]){ kernel->first_parameter, WINDOW_PARAMETERS },
                     at.first_parameter ? 2 : 0);
    for (guint i = 0; i < kernel->parameters->len; i++) {
        Parameter parameter = g_array_index(kernel->parameters, Parameter, i);
        uint32_t start = kernel->first_parameter + parameter.offset_bytes;

        /* Code loads a narrow parameter together with the padding after it. */
        set_bank_bytes(setup, 0, start + parameter.size_bytes, &(uint64_t){ 0 },
                       -(start + parameter.size_bytes) % 8, (Cause){ 0 });
        set_bank_bytes(setup, 0, start, NULL, parameter.size_bytes,
                       (Cause){ .kind = CAUSE_ARGUMENT, .detail = i });
    }
}

bool
setup_is_shared_window(const LaunchSetup *setup, const Operand *operand)
{
    uint32_t at = driver_bank(cubin_sm(setup->listing->cubin)).shared_window;

    if (operand->kind == OPERAND_CONSTANT)
        return at && operand->bank == 0 && operand->value >= at && operand->value < at + 8;
    return g_str_has_prefix(operand->text, "SR_SWIN");
}

bool
setup_is_cluster_constant(const LaunchSetup *setup, const Operand *operand)
{
    DriverBank at = driver_bank(cubin_sm(setup->listing->cubin));

    if (operand->kind != OPERAND_CONSTANT || operand->bank != 0 || !at.cluster)
        return false;
    return operand->value == at.has_clusters || operand->value == at.cluster_blocks ||
           (operand->value >= at.cluster && operand->value < at.clusters + 4 * N_BLOCK_AXES &&
            operand->value != at.dynamic_shared);
}
