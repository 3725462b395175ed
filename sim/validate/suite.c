#include "validate/suite.h"

#include "validate/suite_tiles.h"

#include <string.h>

enum {
    TRIES_PER_REQUEST = 50,
    REQUESTS_PER_FORM = 10,         /* of a tile operation, since the probe compiles a kernel for each form */
    CLUSTER_SHARED_BYTES = 1 << 16, /* leaves the probe room for its own mbarrier */
};

/* Wide loads get the most, since they have the most rules. */
static const struct {
    const char *mnemonic;
    unsigned weight;
} instructions[] = {
    { "LDS.U8", 10 },
    { "LDS.U16", 10 },
    { "LDS", 30 },
    { "LDS.64", 140 },
    { "LDS.128", 180 },
    { "STS.U8", 10 },
    { "STS.U16", 10 },
    { "STS", 25 },
    { "STS.64", 50 },
    { "STS.128", 50 },
    { "LD.E.U8", 5 },
    { "LD.E.U16", 5 },
    { "LD.E", 10 },
    { "LD.E.64", 35 },
    { "LD.E.128", 35 },
    { "ST.E.U8", 5 },
    { "ST.E.U16", 5 },
    { "ST.E", 10 },
    { "ST.E.64", 15 },
    { "ST.E.128", 15 },
    { "LDSM.16.M88", 8 },
    { "LDSM.16.M88.2", 8 },
    { "LDSM.16.M88.4", 20 },
    { "LDSM.16.MT88", 8 },
    { "LDSM.16.MT88.2", 8 },
    { "LDSM.16.MT88.4", 15 },
    { "STSM.16.M88", 6 },
    { "STSM.16.M88.2", 6 },
    { "STSM.16.M88.4", 12 },
    { "STSM.16.MT88", 6 },
    { "STSM.16.MT88.2", 6 },
    { "STSM.16.MT88.4", 12 },
    { "ATOMS.POPC.INC.32", 20 },
    { "ATOMS.ADD", 15 },
    { "ATOMS.MIN", 4 },
    { "ATOMS.MAX", 4 },
    { "ATOMS.INC", 4 },
    { "ATOMS.DEC", 4 },
    { "ATOMS.AND", 4 },
    { "ATOMS.OR", 4 },
    { "ATOMS.XOR", 4 },
    { "ATOMS.EXCH", 6 },
    { "ATOMS.EXCH.64", 15 },
    { "ATOMS.EXCH.128", 15 },
    { "ATOMS.CAS", 12 },
    { "ATOMS.CAS.64", 15 },
    { "ATOMS.CAS.128", 15 },
    { "ATOM.E.ADD", 10 },
    { "ATOM.E.MIN", 2 },
    { "ATOM.E.MAX", 2 },
    { "ATOM.E.INC", 2 },
    { "ATOM.E.DEC", 2 },
    { "ATOM.E.AND", 2 },
    { "ATOM.E.OR", 2 },
    { "ATOM.E.XOR", 2 },
    { "ATOM.E.EXCH", 4 },
    { "ATOM.E.CAS", 8 },
    { "SHFL.IDX", 4 },
    { "SHFL.UP", 1 },
    { "SHFL.DOWN", 1 },
    { "SHFL.BFLY", 1 },
    { "LDGSTS.E", 6 },
    { "LDGSTS.E.64", 6 },
    { "LDGSTS.E.128", 8 },
    { "LDGSTS.E.LTC128B.128", 2 },
    { "LDGSTS.E.128.ZFILL", 2 },
    { "LDGSTS.E.BYPASS.128", 20 },
    { "LDGSTS.E.BYPASS.LTC128B.128", 3 },
    { "LDGSTS.E.BYPASS.128.ZFILL", 2 },
    { "LD.E.U8.REMOTE", 1 },
    { "LD.E.U16.REMOTE", 1 },
    { "LD.E.REMOTE", 4 },
    { "LD.E.64.REMOTE", 3 },
    { "LD.E.128.REMOTE", 4 },
    { "ST.E.U8.REMOTE", 1 },
    { "ST.E.U16.REMOTE", 1 },
    { "ST.E.REMOTE", 4 },
    { "ST.E.64.REMOTE", 3 },
    { "ST.E.128.REMOTE", 4 },
    { "ATOM.E.ADD.REMOTE", 2 },
    { "ATOM.E.EXCH.REMOTE", 1 },
    { "ATOM.E.CAS.REMOTE", 1 },
    { "STAS", 2 },
    { "STAS.64", 2 },
    { "STAS.128", 2 },
    { "REDAS.ADD", 2 },
    { "REDAS.ADD.64", 1 },
    { "SYNCS.EXCH.64", 1 },
    { "SYNCS.CCTL.IV", 1 },
    { "SYNCS.PHASECHK.TRANS64.TRYWAIT", 1 },
    { "SYNCS.PHASECHK.TRANS64", 1 },
    { "SYNCS.ARRIVE.TRANS64.RED.A0TR", 1 },
    { "SYNCS.ARRIVE.TRANS64.RED.A0TX", 1 },
    { "SYNCS.ARRIVE.TRANS64.RED.A1T0", 1 },
    { "SYNCS.ARRIVE.TRANS64.OPTOUT.A1T0", 1 },
    { "SYNCS.ARRIVE.TRANS64.A1T0", 1 },
    { "SYNCS.ARRIVE.TRANS64.TMASK.ART0", 1 },
    { "SYNCS.ARRIVE.TRANS64.ART0", 1 },
    { "SYNCS.ARRIVE.TRANS64.RED", 1 },
    { "SYNCS.ARRIVE.TRANS64", 1 },
    { "ARRIVES.LDGSTSBAR.64.ARVCNT", 1 },
    { "UBLKCP.S.G", 4 },
    { "UBLKCP.S.G.MULTICAST", 4 },
    { "UBLKCP.G.S", 4 },
    { "UBLKCP.S.S", 3 },
    { "UBLKRED.G.S.ADD", 3 },
    { "UBLKRED.S.S.ADD", 3 },
    { "UTMALDG.1D", 1 },
    { "UTMALDG.2D", 6 },
    { "UTMALDG.3D", 2 },
    { "UTMALDG.5D", 1 },
    { "UTMALDG.2D.MULTICAST", 4 },
    { "UTMALDG.4D.IM2COL", 3 },
    { "UTMASTG.2D", 5 },
    { "UTMASTG.4D", 1 },
    { "UTMAREDG.2D.ADD", 3 },
    { "HGMMA.64xNx16.F32", 14 },
    { "HGMMA.64xNx16.F32.BF16", 14 },
    { "HGMMA.64xNx16.F16", 6 },
    { "HGMMA.64xNx8.F32.TF32", 8 },
    { "QGMMA.64xNx32.F32.E4M3.E4M3", 6 },
    { "QGMMA.64xNx32.F16.E5M2.E4M3", 4 },
    { "IGMMA.64xNx32.S8.S8", 6 },
    { "IGMMA.64xNx32.U8.S8.SAT", 4 },
    { "BGMMA.64xNx256.AND.POPC", 6 },
    { "HGMMA.SP.64xNx32.F32.BF16", 8 },
    { "HGMMA.SP.64xNx32.F16", 4 },
    { "HGMMA.SP.64xNx16.F32.TF32", 6 },
    { "QGMMA.SP.64xNx64.F32.E4M3.E5M2", 6 },
    { "IGMMA.SP.64xNx64.S8.U8", 6 },
};

/* Patterns are drawn as indices of elements, each as wide as the access. */
typedef struct {
    GRand *random;
    unsigned row;   /* elements in a row of banks */
    unsigned limit; /* elements in shared memory */
} Space;

typedef void (*Pattern)(const Space *space, uint32_t *index);

static unsigned
below(const Space *space, unsigned limit)
{
    return g_rand_int_range(space->random, 0, (int) limit);
}

static bool
one_in(const Space *space, unsigned n)
{
    return below(space, n) == 0;
}

#define PICK(space, ...)                                                                                     \
    ((const unsigned[]){                                                                                     \
        __VA_ARGS__ }[below(space, sizeof((const unsigned[]){ __VA_ARGS__ }) / sizeof(unsigned))])

static void
draw_strided(const Space *space, uint32_t *index)
{
    unsigned stride = one_in(space, 3) ? space->row * below(space, 4) + below(space, 3) : below(space, 35);

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        index[lane] = lane * stride;
}

/* Each bit of the lane flips some bits of the index, as in any XOR swizzle. */
static void
draw_bitwise_linear(const Space *space, uint32_t *index)
{
    index[0] = 0;
    for (unsigned bit = 1; bit < WARP_LANES; bit *= 2) {
        unsigned flips = one_in(space, 4) ? below(space, 32 * space->row) : (1U << below(space, 10)) / 2;

        for (unsigned lane = 0; lane < bit; lane++)
            index[bit + lane] = index[lane] ^ flips;
    }
}

static void
draw_tile(const Space *space, uint32_t *index)
{
    unsigned columns = 2U << below(space, 4);
    unsigned pitch = MAX(columns, space->row << below(space, 3) >> 1) + PICK(space, 0, 0, 1, 2, 4);
    bool by_columns = one_in(space, 2);

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        index[lane] =
            by_columns ? lane % columns * pitch + lane / columns : lane / columns * pitch + lane % columns;
}

static void
draw_scattered(const Space *space, uint32_t *index)
{
    unsigned range = PICK(space, space->row, 2 * space->row, 8 * space->row, space->limit);

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        index[lane] = below(space, range);
}

static void
draw_few_values(const Space *space, uint32_t *index)
{
    uint32_t values[WARP_LANES];
    unsigned n_values = 1 + below(space, 10);

    draw_scattered(space, values);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        index[lane] = values[below(space, n_values)];
}

static void
draw_shuffled(const Space *space, uint32_t *index)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned other = below(space, lane + 1);

        index[lane] = lane;
        index[lane] = index[other];
        index[other] = lane;
    }
}

/* Lanes copy a partner's address: the same partner over the warp, or one for each part of it. */
static void
share_with_partners(const Space *space, uint32_t *index)
{
    unsigned part = PICK(space, 32, 32, 32, 16, 8, 4), partner = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (lane % part == 0)
            partner = part == WARP_LANES ? PICK(space, 1, 1, 1, 2, 2, 2, 3, 4, 8, 16) : 1 + below(space, 2);
        index[lane] = index[MIN(lane, lane ^ partner)];
    }
}

static uint32_t
draw_mask(const Space *space)
{
    uint32_t a = g_rand_int(space->random), b = g_rand_int(space->random), c = g_rand_int(space->random);
    uint32_t run = UINT32_MAX >> below(space, WARP_LANES), quarters = 0;

    for (unsigned quarter = 0; quarter < 4; quarter++)
        quarters |= lane_is_in(a, quarter) ? 0xffU << 8 * quarter : 0;

    uint32_t mask =
        PICK(space, run, run << b % WARP_LANES, quarters, a % 16 * 0x11111111U, a, a & b & c, a | b);
    return mask != 0 ? mask : 1U << c % WARP_LANES;
}

static void
draw_access(const Space *space, const Op *op, Lanes *lanes)
{
    static const Pattern patterns[] = {
        draw_strided, draw_bitwise_linear, draw_tile, draw_scattered, draw_few_values, draw_shuffled,
    };
    bool is_matrix = op->kind == OP_LOAD_MATRIX || op->kind == OP_STORE_MATRIX;
    unsigned base = PICK(space, 0, 0, below(space, space->row), below(space, space->limit) / 256 * 256);
    uint32_t index[WARP_LANES];

    patterns[below(space, G_N_ELEMENTS(patterns))](space, index);
    if (one_in(space, 2))
        share_with_partners(space, index);
    if (one_in(space, 8))
        index[below(space, WARP_LANES)] = below(space, 4 * space->row);
    lanes->active = op_used_lanes(op, is_matrix || one_in(space, 2) ? UINT32_MAX : draw_mask(space));
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        if (lane_is_in(lanes->active, lane))
            lanes->shared[lane] = (base + index[lane]) % space->limit * op->width_bytes;
}

/* Rows of a matrix in global memory go to rows of a tile that may be padded or swizzled. */
static void
draw_tile_copy(const Space *space, const Op *op, Lanes *lanes)
{
    unsigned columns = PICK(space, 1, 2, 4, 4, 8, 8, 16, 32), width = op->width_bytes;
    unsigned from = PICK(space, 0, 0, 32, 64, below(space, space->row) * width);
    unsigned from_pitch = MAX(columns * width, 128U << below(space, 8)) + PICK(space, 0, 0, 0, width, 32, 64);
    unsigned to = PICK(space, 0, 0, 0, 16, 32, 64) + below(space, 16) * BANK_ROW_BYTES;
    unsigned to_pitch = columns * width + PICK(space, 0, 0, 0, width, 16, 32);
    unsigned swizzled_bits = PICK(space, 0, 0, 0, 0x10, 0x30, 0x70);

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint32_t address = to + lane / columns * to_pitch + lane % columns * width;

        lanes->shared[lane] = address ^ (address >> 3 & swizzled_bits);
        lanes->global[lane] = from + lane / columns * from_pitch + lane % columns * width;
    }
}

/* Either side of a tile's copy may give way to one of the patterns of a plain access. In a quarter of the
 * copies some lanes only fill in zeros, as at the edge of a matrix. */
static void
draw_copy(const Space *space, const Op *op, Lanes *lanes)
{
    Lanes tile, other = { 0 };
    bool keeps_destinations = !one_in(space, 3), keeps_sources = !one_in(space, 3);
    uint32_t sourceless = one_in(space, 4) ? draw_mask(space) : 0;

    draw_tile_copy(space, op, &tile);
    draw_access(space, op, &other);
    draw_access(space, op, lanes);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (!lane_is_in(lanes->active, lane))
            continue;
        if (keeps_destinations)
            lanes->shared[lane] = tile.shared[lane];
        lanes->global[lane] = keeps_sources ? tile.global[lane] : other.shared[lane];
        if (lane_is_in(sourceless, lane))
            lanes->global[lane] = NO_SOURCE;
    }
}

/* mbarrier.init and cp.async's arrival take one address for the whole warp. */
static void
draw_lanes(const Space *space, const Op *op, Lanes *lanes)
{
    memset(lanes, 0, sizeof *lanes);
    (op_is_copy(op) ? draw_copy : draw_access)(space, op, lanes);
    if (g_str_has_prefix(op->mnemonic, "SYNCS.EXCH") || g_str_has_prefix(op->mnemonic, "ARRIVES"))
        lanes->active = 1U << first_lane(lanes->active);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        lanes->shared[lane] &= lane_filter(lanes->active, lane);
}

static void
draw_instruction(const SuiteOptions *options, GRand *random, const char *mnemonic, const Op *op,
                 unsigned n_requests, SuiteFunc take, void *data)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, NULL);
    uint32_t shared_bytes =
        op->kind == OP_MBARRIER || op_crosses_cluster(op) ? CLUSTER_SHARED_BYTES : options->shared_bytes;
    Space space = { random, BANK_ROW_BYTES / op->width_bytes, shared_bytes / op->width_bytes };
    ProbeRequest request = { .op = *op };

    for (uint64_t tries = (uint64_t) n_requests * TRIES_PER_REQUEST;
         tries > 0 && g_hash_table_size(seen) < n_requests; tries--) {
        if (op_is_tile(op))
            suite_draw_tile(random, mnemonic, shared_bytes, g_hash_table_size(seen) % REQUESTS_PER_FORM == 0,
                            &request.op, &request.tiles);
        else
            draw_lanes(&space, op, &request.lanes);
        if (g_hash_table_add(seen, op_is_tile(op) ? g_bytes_new(&request.tiles, sizeof request.tiles)
                                                  : g_bytes_new(&request.lanes, sizeof request.lanes)))
            take(&request, data);
    }
}

/* `only` lists beginnings of mnemonics, and modifiers with their dot. */
static bool
is_chosen(const char *only, const char *mnemonic)
{
    g_autofree char *upper = g_ascii_strup(only, -1);
    g_autofree char *spelling = g_ascii_strup(mnemonic, -1);
    g_auto(GStrv) parts = g_strsplit(upper, ",", -1);
    bool chosen = parts[0] == NULL;

    for (char **part = parts; *part != NULL; part++) {
        const char *wanted = g_strstrip(*part);

        chosen |= *wanted == '.' ? strstr(spelling, wanted) != NULL
                                 : *wanted != '\0' && g_str_has_prefix(spelling, wanted);
    }
    return chosen;
}

/* The probe's mbarriers need the clusters of sm_90. Any N of a wgmma will do here. */
static bool
is_wanted(const SuiteOptions *options, const char *mnemonic, Op *op)
{
    g_autoptr(GString) spelling = g_string_new(mnemonic);

    g_string_replace(spelling, "xNx", "x8x", 1);
    return (options->only == NULL || is_chosen(options->only, mnemonic)) &&
           op_parse(spelling->str, op, NULL) && arch_check_op(options->arch, op, NULL) &&
           arch_check_op_not_dropped(options->arch, op, NULL) &&
           (op->kind != OP_MBARRIER || options->arch->sm >= 90);
}

void
suite_draw(const SuiteOptions *options, SuiteFunc take, void *data)
{
    guint32 seed[] = { options->seed, options->seed >> 32 };
    g_autoptr(GRand) random = g_rand_new_with_seed_array(seed, G_N_ELEMENTS(seed));
    uint64_t weight_left = 0, n_left = options->n_requests;
    Op op;

    for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++)
        if (is_wanted(options, instructions[i].mnemonic, &op))
            weight_left += instructions[i].weight;
    for (size_t i = 0; i < G_N_ELEMENTS(instructions) && weight_left > 0; i++) {
        if (!is_wanted(options, instructions[i].mnemonic, &op))
            continue;

        unsigned share = (n_left * instructions[i].weight + weight_left / 2) / weight_left;
        draw_instruction(options, random, instructions[i].mnemonic, &op, share, take, data);
        n_left -= share;
        weight_left -= instructions[i].weight;
    }
}
