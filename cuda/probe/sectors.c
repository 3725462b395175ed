/* Reads the hardware's counters of global sectors for single requests: the evidence for sim/model/sectors.c.
 * `banksim-sectors N` prints 4 N seeded requests of each form, one a line: the form, its width, the sectors
 * counted as loads and as stores, and each lane's offset in bytes. A lane of cp.async is `shared:global`,
 * with `-` for a global side that reads nothing. An inactive lane is `-`. */
#include "counters.h"
#include "driver.h"
#include "model/op.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SPAN_BYTES = 8192, /* of the global and of the shared addresses */
    MAX_LAUNCHES = 1000,
    /* Counting a launch is slow, so each has four requests, which 1, 64, 64^2 and 64^3 blocks make. A count
     * in base 64 then has a digit for each. */
    REQUESTS_PER_LAUNCH = 4,
    DIGIT_BITS = 6,
    N_BLOCKS = 1 + 64 + 4096 + 262144,
    N_DESTINATION_KINDS = 3,
};

typedef struct {
    const char *name;
    unsigned width_bytes;
    const char *ptx; /* it has `at`, `to`, `size` and the data `a` to `d` */
} Form;

#define LOAD(kind, width, data)                                                                              \
    {                                                                                                        \
        "ld" kind, width, "ld" kind " " data ", [at]"                                                        \
    }
#define STORE(kind, width, data)                                                                             \
    {                                                                                                        \
        "st" kind, width, "st" kind " [at], " data                                                           \
    }
#define COPY(kind, width)                                                                                    \
    {                                                                                                        \
        "cp.async" kind, width, "cp.async" kind ".shared.global [to], [at], " #width                         \
    }
#define SIZED_COPY(kind, width)                                                                              \
    {                                                                                                        \
        "cp.async" kind ".sized", width, "cp.async" kind ".shared.global [to], [at], " #width ", size"       \
    }

static const Form forms[] = {
    LOAD(".global.u8", 1, "a"),
    LOAD(".global.u16", 2, "a"),
    LOAD(".global.u32", 4, "a"),
    LOAD(".global.v2.u32", 8, "{a, b}"),
    LOAD(".global.v4.u32", 16, "{a, b, c, d}"),
    LOAD(".global.nc.u32", 4, "a"),
    LOAD(".global.nc.L2::128B.v4.u32", 16, "{a, b, c, d}"),
    LOAD(".global.cg.u32", 4, "a"),
    LOAD(".global.cg.v4.u32", 16, "{a, b, c, d}"),
    LOAD(".volatile.global.v2.u32", 8, "{a, b}"),
    LOAD(".u32", 4, "a"),
    LOAD(".v4.u32", 16, "{a, b, c, d}"),
    STORE(".global.u8", 1, "a"),
    STORE(".global.u16", 2, "a"),
    STORE(".global.u32", 4, "a"),
    STORE(".global.v2.u32", 8, "{a, b}"),
    STORE(".global.v4.u32", 16, "{a, b, c, d}"),
    STORE(".v2.u32", 8, "{a, b}"),
    COPY(".ca", 4),
    COPY(".ca", 8),
    COPY(".ca", 16),
    COPY(".cg", 16),
    SIZED_COPY(".ca", 4),
    SIZED_COPY(".ca", 16),
    SIZED_COPY(".cg", 16),
    { "atom.global.add.u32", 4, "atom.global.add.u32 a, [at], b" },
    { "red.global.add.u32", 4, "red.global.add.u32 [at], b" },
};

/* The lanes come as parameters and the results go to shared memory, so the request is the only global one. */
static const char kernel_ptx[] =
    ".version 7.8\n.target sm_80\n.address_size 64\n"
    ".visible .entry request(.param .u64 buffer, .param .align 4 .b8 lanes[1536]) {\n"
    ".shared .align 1024 .b8 tile[8192];\n"
    ".reg .u64 at, own, wide; .reg .u32 a, b, c, d, to, size, word; .reg .pred on;\n"
    "mov.u32 a, %%tid.x; mov.u32 b, a; mov.u32 c, a; mov.u32 d, a;\n"
    "mov.u64 own, lanes; mad.wide.u32 own, a, 12, own;\n"
    "mov.u32 word, %%ctaid.x; setp.ge.u32 on, word, 1; @on add.u64 own, own, 384;\n"
    "setp.ge.u32 on, word, 65; @on add.u64 own, own, 384;\n"
    "setp.ge.u32 on, word, 4161; @on add.u64 own, own, 384;\n"
    "ld.param.u32 word, [own]; ld.param.u32 to, [own + 4];\n"
    "ld.param.u32 size, [own + 8]; ld.param.u64 at, [buffer];\n"
    "setp.lt.u32 on, word, 8192; cvt.u64.u32 wide, word; add.u64 at, at, wide;\n"
    "mov.u32 word, tile; add.u32 to, to, word;\n"
    "@on %s;\n"
    "cp.async.wait_all; st.volatile.shared.v4.u32 [tile], {a, b, c, d};\n}\n";

typedef struct {
    uint32_t global, shared, size_bytes; /* `global` is SPAN_BYTES in an inactive lane */
} Lane;

typedef Lane LaunchLanes[REQUESTS_PER_LAUNCH][WARP_LANES];

/* Either rows of a tile, from any start, or random elements of a range. */
static void
draw_offsets(GRand *random, unsigned width_bytes, uint32_t offsets[WARP_LANES])
{
    unsigned per_row = 1U << g_rand_int_range(random, 0, 6), step = g_rand_int_range(random, 0, 4);
    unsigned pitch = g_rand_int_range(random, 0, 2) * per_row +
                     g_rand_int_range(random, 0, 5) * g_rand_int_range(random, 0, 9);
    unsigned start = g_rand_int_range(random, 0, 2) * g_rand_int_range(random, 0, 32);
    unsigned range = g_rand_int_range(random, 0, 3) == 0 ? 2U << g_rand_int_range(random, 0, 9) : 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned element = range != 0
                               ? (unsigned) g_rand_int_range(random, 0, (int) range)
                               : start + lane / per_row * pitch + lane % per_row * (step == 3 ? 1 : step);

        offsets[lane] = element * width_bytes % SPAN_BYTES;
    }
}

static uint32_t
three_in_four(GRand *random)
{
    uint32_t half = g_rand_int(random);

    return half | g_rand_int(random);
}

static void
draw_request(GRand *random, const Form *form, Lane lanes[WARP_LANES])
{
    uint32_t global[WARP_LANES], shared[WARP_LANES];
    uint32_t active = g_rand_int_range(random, 0, 4) == 0 ? g_rand_int(random) | 1 : UINT32_MAX;
    uint32_t reading = g_str_has_suffix(form->name, ".sized") ? three_in_four(random) : UINT32_MAX;
    unsigned destinations = g_rand_int_range(random, 0, N_DESTINATION_KINDS);
    unsigned padding = g_rand_int_range(random, 0, 4);

    draw_offsets(random, form->width_bytes, global);
    draw_offsets(random, form->width_bytes, shared);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned padded = lane + lane / 8 * padding, swizzled = lane ^ lane / 8 * padding % 8;

        lanes[lane] = (Lane){
            .global = active >> lane & 1 ? global[lane] : SPAN_BYTES,
            .shared = destinations == 0 ? shared[lane]
                                        : (destinations == 1 ? padded : swizzled) * form->width_bytes,
            .size_bytes = reading >> lane & 1 ? form->width_bytes : 0,
        };
    }
}

static void
print_request(const Form *form, const Lane lanes[WARP_LANES], const double counts[2], unsigned digit)
{
    printf("%s %u", form->name, form->width_bytes);
    for (unsigned i = 0; i < 2; i++)
        printf(" %u", (unsigned) ((uint64_t) counts[i] >> DIGIT_BITS * digit) % (1U << DIGIT_BITS));
    for (const Lane *lane = lanes; lane < lanes + WARP_LANES; lane++) {
        putchar(' ');
        if (lane->global < SPAN_BYTES && g_str_has_prefix(form->name, "cp.async"))
            printf("%u:", lane->shared);
        if (lane->global < SPAN_BYTES && lane->size_bytes > 0)
            printf("%u", lane->global);
        else
            putchar('-');
    }
    putchar('\n');
}

static gboolean
measure_form(Driver *driver, Counters *counters, const Form *form, unsigned n_launches, GError **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(form - forms);
    g_autofree char *ptx = g_strdup_printf(kernel_ptx, form->ptx);
    g_autofree LaunchLanes *lanes = g_new(LaunchLanes, n_launches);
    CUmodule module;
    CUfunction kernel;
    unsigned n_counted;

    if (!DRIVER_CALL(driver, error, cuModuleLoadData, &module, ptx) ||
        !DRIVER_CALL(driver, error, cuModuleGetFunction, &kernel, module, "request") ||
        !counters_start(counters, error))
        return FALSE;
    for (size_t i = 0; i < n_launches; i++) {
        void *parameters[] = { &driver->tensor, lanes[i] };

        for (unsigned digit = 0; digit < REQUESTS_PER_LAUNCH; digit++)
            draw_request(random, form, lanes[i][digit]);
        if (!DRIVER_CALL(driver, error, cuLaunchKernel, kernel, N_BLOCKS, 1, 1, WARP_LANES, 1, 1, 0, NULL,
                         parameters, NULL))
            return FALSE;
    }
    if (!DRIVER_CALL(driver, error, cuStreamSynchronize, NULL) || !counters_stop(counters, &n_counted, error))
        return FALSE;
    for (size_t i = 0; i < n_counted; i++) {
        double sectors[2];

        if (!counters_read(counters, i, sectors, error))
            return FALSE;
        for (unsigned digit = 0; digit < REQUESTS_PER_LAUNCH; digit++)
            print_request(form, lanes[i][digit], sectors, digit);
    }
    return DRIVER_CALL(driver, error, cuModuleUnload, module);
}

static gboolean
measure_all(unsigned n_launches, GError **error)
{
    static const char *const metrics[] = { "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
                                           "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", NULL };
    Driver driver;

    if (!driver_open(&driver, error) || !driver_enter(&driver, error))
        return FALSE;

    g_autoptr(Counters) counters = counters_open(driver.context, driver.device, metrics, n_launches, error);

    if (counters == NULL)
        return FALSE;
    printf("# %s, CUDA %d: banksim-sectors %u\n", driver.name, driver.cuda_version, n_launches);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (!measure_form(&driver, counters, &forms[i], n_launches, error))
            return FALSE;
    return TRUE;
}

int
main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    guint64 n_launches;

    if (g_ascii_string_to_unsigned(argc == 2 ? argv[1] : "", 10, 1, MAX_LAUNCHES, &n_launches, &error) &&
        measure_all(n_launches, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "banksim-sectors N: %s\n", error->message);
    return EXIT_FAILURE;
}
