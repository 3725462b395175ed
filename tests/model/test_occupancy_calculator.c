/* Occupancy against the CUDA Toolkit's own calculator, which needs no GPU. */
#include "model/occupancy.h"
#include "model/sm.h"
#include "support/support.h"

#include <cuda_occupancy.h>

enum {
    UNKNOWN_TO_TOOLKIT = -1,
};

static int
ask_the_toolkit(const Sm *sm, int threads, int registers, size_t shared_bytes)
{
    size_t reserved_bytes = sm->sm >= 80 ? 1024 : 0;
    cudaOccDeviceProp device = {
        .computeMajor = sm->sm / 10,
        .computeMinor = sm->sm % 10,
        .maxThreadsPerBlock = 1024,
        .maxThreadsPerMultiprocessor = sm->max_threads,
        .regsPerBlock = sm->block_registers,
        .regsPerMultiprocessor = 65536,
        .warpSize = WARP_LANES,
        .sharedMemPerBlock = 48 * 1024,
        .sharedMemPerMultiprocessor = sm->shared_kib * 1024,
        .numSms = 1,
        .sharedMemPerBlockOptin = sm->sm >= 70 ? sm->shared_kib * 1024 - reserved_bytes : 48 * 1024,
        .reservedSharedMemPerBlock = reserved_bytes,
    };
    cudaOccFuncAttributes kernel = {
        .maxThreadsPerBlock = 1024,
        .numRegs = registers,
        .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
        .maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin,
        .numBlockBarriers = 1,
    };
    cudaOccDeviceState settings = { .carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT };
    cudaOccResult result = { 0 };
    cudaOccError status =
        cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &settings, threads, shared_bytes);

    /* CUDA 12 lacks some of Blackwell. CI must have a toolkit that knows them all. */
    if (status == CUDA_OCC_ERROR_UNKNOWN_DEVICE && sm->sm >= 100 && g_getenv("CI") == NULL)
        return UNKNOWN_TO_TOOLKIT;
    assert_int_equal(status, CUDA_OCC_SUCCESS);
    return result.activeBlocksPerMultiprocessor;
}

static void
test_random_launches(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    size_t n_archs;
    const Arch *archs = arch_all(&n_archs);

    for (int round = 0; round < 100000; round++) {
        const Arch *arch = &archs[round % n_archs];
        const Sm *sm = sm_of(arch);
        int threads = 1 + (g_rand_int_range(random, 0, 1024) >> g_rand_int_range(random, 0, 5));
        int registers = 1 + (g_rand_int_range(random, 0, 255) >> g_rand_int_range(random, 0, 4));
        int shared_bytes =
            g_rand_int_range(random, 0, (sm->shared_kib - 1) * 1024) >> g_rand_int_range(random, 0, 12);
        int ours = occupancy_of(arch, threads, registers, shared_bytes).blocks_per_sm;
        int theirs = ask_the_toolkit(sm, threads, registers, shared_bytes);

        if (theirs != UNKNOWN_TO_TOOLKIT && ours != theirs)
            fail_msg("%s, %d threads, %d registers, %d B: %d blocks, not %d", arch->name, threads, registers,
                     shared_bytes, ours, theirs);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(test_random_launches) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
