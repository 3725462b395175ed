#include "model/sm.h"

#define RATES(fp32, integer, fp64, special, tensor)                                                          \
    {                                                                                                        \
        [PIPE_FP32] = (fp32), [PIPE_INTEGER] = (integer), [PIPE_FP64] = (fp64), [PIPE_SPECIAL] = (special),  \
        [PIPE_TENSOR] = (tensor),                                                                            \
    }

#define SM(number, kib, threads, blocks, ...)                                                                \
    {                                                                                                        \
        .sm = (number), .shared_kib = (kib), .max_threads = (threads), .max_blocks = (blocks),               \
        .block_registers = (number) == 53 || (number) == 62 ? 1 << 15 : 1 << 16,                             \
        .partitions = (number) == 60 ? 2 : 4, .rate = __VA_ARGS__,                                           \
    }

#define MAXWELL RATES(128, 0, 4, 32, 0)
#define GP100 RATES(64, 0, 32, 16, 0)
#define VOLTA RATES(64, 64, 32, 16, 512)
#define TURING RATES(64, 64, 2, 16, 512)
#define GA100 RATES(64, 64, 32, 16, 1024)
#define GA10X RATES(128, 64, 2, 16, 512)
#define HOPPER RATES(128, 64, 64, 16, 2048)
#define ONLY_FP32 RATES(128, 0, 0, 16, 0)

/* Documented: shared capacity, block slots and partitions, in cuda_occupancy.h, from sm_70 on.
 * Assumed: the other limits and the rates, which are nominal figures. On the H100, no floor from them exceeds
 * a time in traces/timing/. */
static const Sm sms[] = {
    SM(50, 64, 2048, 32, MAXWELL),     SM(52, 96, 2048, 32, MAXWELL),     SM(53, 64, 2048, 32, MAXWELL),
    SM(60, 64, 2048, 32, GP100),       SM(61, 96, 2048, 32, MAXWELL),     SM(62, 64, 2048, 32, MAXWELL),
    SM(70, 96, 2048, 32, VOLTA),       SM(72, 96, 2048, 32, VOLTA),       SM(75, 64, 1024, 16, TURING),
    SM(80, 164, 2048, 32, GA100),      SM(86, 100, 1536, 16, GA10X),      SM(87, 164, 1536, 16, ONLY_FP32),
    SM(88, 100, 1536, 16, ONLY_FP32),  SM(89, 100, 1536, 24, GA10X),      SM(90, 228, 2048, 32, HOPPER),
    SM(100, 228, 2048, 32, ONLY_FP32), SM(101, 228, 1536, 24, ONLY_FP32), SM(103, 228, 2048, 32, ONLY_FP32),
    SM(110, 228, 1536, 24, ONLY_FP32), SM(120, 100, 1536, 24, ONLY_FP32), SM(121, 100, 1536, 24, ONLY_FP32),
};

const Sm *
sm_of(const Arch *arch)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sms); i++) {
        if (sms[i].sm == arch->sm)
            return &sms[i];
    }
    g_assert_not_reached();
}
