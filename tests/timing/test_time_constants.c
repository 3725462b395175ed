/* The time model's rules against the rows of the H100's microbenchmarks that they cite. */
#include "model/instruction_timing.h"
#include "model/memory_system.h"
#include "support/support.h"

#include <math.h>

enum {
    H100_SMS = 132,
    MAX_COLUMNS = 8,
};

typedef struct {
    char *name;
    unsigned n_columns;
    double columns[MAX_COLUMNS];
} Row;

/* Calls `check` for the rows of this name, of which it must accept at least one. */
static void
check_rows(const char *path, const char *name, bool (*check)(const Row *row))
{
    g_autofree char *text = read_file(path, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    unsigned n_checked = 0;

    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) words = g_regex_split_simple(" +", *line, 0, 0);
        Row row = { *line };

        if (g_strcmp0(words[0], name) != 0)
            continue;
        for (; words[row.n_columns + 1] != NULL && row.n_columns < MAX_COLUMNS; row.n_columns++)
            row.columns[row.n_columns] = g_ascii_strtod(words[row.n_columns + 1], NULL);
        n_checked += check(&row);
    }
    assert_true(n_checked > 0);
}

static bool
assert_predicts(const Row *row, double predicted, unsigned column, double tolerance)
{
    if (!(fabs(predicted / row->columns[column] - 1) <= tolerance))
        fail_msg("%s: predicted %g", row->name, predicted);
    return true;
}

/* The columns of a row of memory.cu's stream(). */
enum {
    BLOCKS,
    THREADS,
    IN_FLIGHT,
    BUFFER_KIB,
    WIDTH,
    STRIDE,
    CYCLES
};

static Footprint
footprint_of(const Row *row, uint64_t addresses[WARP_LANES])
{
    Footprint footprint;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        addresses[lane] = lane * (uint64_t) row->columns[STRIDE];
    global_footprint(addresses, UINT32_MAX, (unsigned) row->columns[WIDTH], &footprint);
    return footprint;
}

static MemoryRates
h100_rates(double n_sms, double write_share)
{
    return memory_rates(gpu_find("h100", NULL), 1, (unsigned) n_sms, write_share);
}

/* Loads of one wavefront are bound by their own address arithmetic. */
static bool
check_l1_load(const Row *row)
{
    uint64_t addresses[WARP_LANES];
    unsigned n_lines = footprint_of(row, addresses).n_lines;
    unsigned cycles = l1_cycles(addresses, UINT32_MAX, (unsigned) row->columns[WIDTH], n_lines, false);

    return cycles > 1 && assert_predicts(row, cycles, CYCLES, 0.12);
}

static bool
check_l2_load(const Row *row)
{
    uint64_t addresses[WARP_LANES];
    Footprint footprint = footprint_of(row, addresses);
    MemoryRates rates = h100_rates(row->columns[BLOCKS], 0);

    return row->columns[IN_FLIGHT] == 8 && row->columns[BLOCKS] > 1 && row->columns[STRIDE] > 0 &&
           assert_predicts(
               row, MAX(footprint.sectors * rates.sector_cycles, footprint.n_lines * rates.packet_cycles),
               CYCLES, 0.13);
}

static bool
check_l2_store(const Row *row)
{
    uint64_t addresses[WARP_LANES];
    Footprint footprint = footprint_of(row, addresses);
    unsigned packets =
        footprint.sectors + (row->columns[STRIDE] > row->columns[WIDTH] ? footprint.n_lines : 0);

    return row->columns[STRIDE] > 0 &&
           assert_predicts(row, packets * h100_rates(row->columns[BLOCKS], 0).packet_cycles, CYCLES, 0.04);
}

static bool
check_crowded_atomics(const Row *row)
{
    return row->columns[BUFFER_KIB] <= 16 &&
           assert_predicts(row, atomic_cycles(H100_SMS, (uint64_t) row->columns[BUFFER_KIB] << 10, 4), CYCLES,
                           0.25);
}

static bool
check_strided_dram_load(const Row *row)
{
    double stride = row->columns[STRIDE], bytes_each = MIN(stride, 64);

    return row->columns[IN_FLIGHT] == 8 && assert_predicts(row,
                                                           bytes_each * dram_waste(bytes_each / stride) *
                                                               h100_rates(H100_SMS, 0).dram_read_cycles,
                                                           CYCLES, 0.05);
}

static bool
check_copy_pass(const Row *row)
{
    double bytes = row->columns[0] * (1 << 20), miss_share = l2_miss_share(gpu_find("h100", NULL), bytes, 0);
    MemoryRates rates = h100_rates(H100_SMS, 0.5);
    double cycles = bytes / SECTOR_BYTES / H100_SMS * (rates.dram_read_cycles + rates.dram_write_cycles) / 2;

    if (row->columns[0] <= 30)
        return miss_share == 0 || assert_predicts(row, 0, 1, 0);
    return row->columns[0] >= 44 && assert_predicts(row, miss_share * cycles / 1980, 1, 0.1);
}

static void
test_memory(G_GNUC_UNUSED void **state)
{
    const char *path = "traces/timing/h100-memory.txt";

    check_rows(path, "l1_load", check_l1_load);
    check_rows(path, "l2_load", check_l2_load);
    check_rows(path, "l2_store", check_l2_store);
    check_rows(path, "l2_add", check_crowded_atomics);
    check_rows(path, "dram_load", check_strided_dram_load);
    check_rows(path, "pass_copy", check_copy_pass);
}

static const struct {
    const char *row, *mnemonic;
} instructions[] = {
    { "FFMA", "FFMA" },
    { "FMNMX", "FMNMX" },
    { "IMAD", "IMAD" },
    { "IMAD_HI", "IMAD.HI.U32" },
    { "PRMT", "PRMT" },
    { "IDP", "IDP.4A.U8.U8" },
    { "F2FP", "F2FP.F16.F32.PACK_AB" },
    { "I2FP", "I2FP.F32.S32" },
    { "F2I", "F2I.TRUNC" },
    { "POPC", "POPC" },
    { "MUFU", "MUFU.EX2" },
    { "DFMA", "DFMA" },
    { "HMMA_16816", "HMMA.16816.F32" },
    { "HMMA_1688", "HMMA.1688.F32" },
    { "HMMA_1688_TF32", "HMMA.1688.F32.TF32" },
    { "IMMA_16832", "IMMA.16832.S8.S8" },
    { "DMMA_884", "DMMA.8x8x4" },
    { "REDUX", "REDUX.SUM" },
    { "MATCH", "MATCH.ANY" },
    { "LDC", "LDC" },
    { "S2R", "S2R" },
};

static bool
check_instruction(const Row *row)
{
    size_t i = 0;

    while (strcspn(row->name, " ") != strlen(instructions[i].row) ||
           !g_str_has_prefix(row->name, instructions[i].row))
        i++;
    return assert_predicts(row, instruction_timing(arch_default(), instructions[i].mnemonic).busy_cycles, 2,
                           0.07);
}

static void
test_instruction_rates(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++)
        check_rows("traces/timing/h100-pipes.txt", instructions[i].row, check_instruction);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_memory),
        cmocka_unit_test(test_instruction_rates),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
