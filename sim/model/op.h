/* The instructions that use the shared-memory pipe, read from their SASS mnemonics. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    WARP_LANES = 32,
    N_BANKS = 32,
    BANK_BYTES = 4,
    BANK_ROW_BYTES = N_BANKS * BANK_BYTES,
    SHARED_LIMIT_BYTES = 1 << 18,
    WIDEST_ACCESS_BYTES = 16, /* of one lane */
    MATRIX_ROWS = 8,
    MATRIX_ROW_BYTES = 16,
    MNEMONIC_BYTES = 48,
};

typedef enum {
    OP_LOAD,             /* LDS */
    OP_STORE,            /* STS */
    OP_GENERIC_LOAD,     /* LD, landing in shared memory */
    OP_GENERIC_STORE,    /* ST, likewise */
    OP_LOAD_MATRIX,      /* LDSM */
    OP_STORE_MATRIX,     /* STSM */
    OP_ATOMIC,           /* ATOMS, and generic ATOM or RED */
    OP_ATOMIC_INCREMENT, /* ATOMS.POPC.INC */
    OP_ATOMIC_CAS,       /* ATOMS.CAS */
    OP_COPY_CACHED,      /* LDGSTS: cp.async.ca */
    OP_COPY_BYPASS,      /* LDGSTS.BYPASS: cp.async.cg */
    OP_SHUFFLE,          /* SHFL */
    OP_MBARRIER,         /* SYNCS and ARRIVES */
    OP_ASYNC_STORE,      /* STAS and REDAS: st.async and red.async */
    /* The rest are tile operations, which have operands in place of lanes. See tile.h. */
    OP_WARPGROUP_MMA, /* HGMMA, IGMMA, QGMMA and BGMMA: wgmma */
    OP_TCGEN05_MMA,   /* UTCHMMA, UTCIMMA, UTCQMMA and UTCOMMA */
    OP_TCGEN05_COPY,  /* UTCCP */
    OP_BULK_LOAD,     /* UTMALDG and UBLKCP.S.G: TMA writes the block's shared memory */
    OP_BULK_STORE,    /* UTMASTG, UTMAREDG, UBLKRED and the other UBLKCP: TMA reads it */
    OP_BULK_FILL,     /* UMEMSETS: st.bulk */
    N_OP_KINDS,
} OpKind;

/* A is m x k and B is n x k. tcgen05.cp copies an A. */
typedef struct {
    uint16_t m, n, k;
    uint8_t element_bits; /* as stored in shared memory */
    bool sparse;
} MmaShape;

typedef struct {
    OpKind kind;
    uint8_t width_bytes; /* per lane; 16 for a matrix row */
    uint8_t n_lanes;     /* lanes that give an address: 8 per matrix, else 32 */
    bool transposed;
    bool generic;      /* LD, ST, ATOM or RED */
    bool spins;        /* ATOMS.CAST.SPIN, the CAS of a retry loop */
    bool has_size;     /* LDGSTS.ZFILL, a cp.async that may read only a part of its bytes */
    bool unmeasured;   /* a spelling whose cost is only assumed to be that of its kind */
    bool remote;       /* a generic access that lands in another block of the cluster */
    bool only_address; /* an mbarrier instruction that takes no count or phase from a register */
    bool block_pair;   /* tcgen05's cta_group::2 */
    MmaShape shape;    /* as much of it as the mnemonic tells */
    uint16_t first_sm;
    char mnemonic[MNEMONIC_BYTES]; /* as op_spell() writes it */
} Op;

/* The global address of a cp.async lane that reads nothing, and only fills in zeros. */
#define NO_SOURCE UINT64_MAX

/* What the lanes of one warp ask for. Only the entries of active lanes mean anything. */
typedef struct {
    uint32_t active;             /* bit t is set when lane t takes part */
    uint32_t shared[WARP_LANES]; /* byte addresses */
    uint64_t global[WARP_LANES]; /* cp.async only */
} Lanes;

#define EIGHT_BITS(first)                                                                                    \
    1U << (first), 2U << (first), 4U << (first), 8U << (first), 16U << (first), 32U << (first),              \
        64U << (first), 128U << (first)

/* 1 << lane. Compilers vectorise a loop over this table, and not one that shifts. */
static const uint32_t lane_bits[WARP_LANES] = { EIGHT_BITS(0), EIGHT_BITS(8), EIGHT_BITS(16),
                                                EIGHT_BITS(24) };

gboolean op_parse(const char *mnemonic, Op *op, GError **error);

/* Writes a mnemonic in upper case, but for the x of a shape such as 64x8x16. False when it does not fit. */
bool op_spell(const char *mnemonic, char spelling[MNEMONIC_BYTES]);

/* Whether op_parse() would make a tile operation of a mnemonic that op_spell() wrote. */
bool mnemonic_is_tile(const char *spelling);

/* The same LD, ST, ATOM or RED where it lands in another block. SASS does not tell the two apart, so the
 * mnemonic gains a modifier of our own, .REMOTE. Its lanes give offsets in that block. */
gboolean op_make_remote(const Op *op, Op *remote, GError **error);

/* Refuses an address that is misaligned or outside shared memory, naming the lane. */
gboolean op_check_lanes(const Op *op, const Lanes *lanes, GError **error);

static inline bool
op_is_copy(const Op *op)
{
    return op->kind == OP_COPY_CACHED || op->kind == OP_COPY_BYPASS;
}

static inline bool
op_is_tile(const Op *op)
{
    return op->kind >= OP_WARPGROUP_MMA;
}

static inline bool
op_is_mma(const Op *op)
{
    return op->kind == OP_WARPGROUP_MMA || op->kind == OP_TCGEN05_MMA;
}

/* TMA or st.bulk, whose size is an operand. */
static inline bool
op_is_bulk(const Op *op)
{
    return op->kind >= OP_BULK_LOAD;
}

/* Whether its lanes address elements of arrays, so that a layout decides what it costs. */
static inline bool
op_addresses_arrays(const Op *op)
{
    return op->kind != OP_SHUFFLE && op->kind != OP_MBARRIER && !op_is_tile(op);
}

static inline bool
op_is_tma(const Op *op)
{
    return op->kind == OP_BULK_LOAD || op->kind == OP_BULK_STORE;
}

/* Whether its lanes' data travels over the network between a cluster's SMs. st.async's always does. */
static inline bool
op_crosses_cluster(const Op *op)
{
    return op->remote || op->kind == OP_ASYNC_STORE;
}

/* Whether Nsight Compute's memory_l1_wavefronts_shared counts it. Only these count as requests.
 * Measured: H100, traces/h100-tiles-ncu.trace. */
static inline bool
op_has_wavefronts(const Op *op)
{
    return op->kind != OP_SHUFFLE && op->kind != OP_MBARRIER && !op_crosses_cluster(op) && !op_is_tma(op);
}

static inline bool
op_only_reads(const Op *op)
{
    return op->kind == OP_LOAD || op->kind == OP_GENERIC_LOAD || op->kind == OP_LOAD_MATRIX;
}

/* The active lanes that the instruction takes an address from. */
static inline uint32_t
op_used_lanes(const Op *op, uint32_t active)
{
    return active & (UINT32_MAX >> (WARP_LANES - op->n_lanes));
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a variable to declare */
#define FOR_EACH_LANE(lane, mask)                                                                            \
    for (uint32_t lane##_left = (mask), lane = 0; lane##_left && (lane = __builtin_ctz(lane##_left), true);  \
         lane##_left &= lane##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint32_t
lane_bit(unsigned lane)
{
    return UINT32_C(1) << lane;
}

static inline bool
lane_is_in(uint32_t mask, unsigned lane)
{
    return (mask >> lane & 1) != 0;
}

/* Of a mask that is not empty. */
static inline unsigned
first_lane(uint32_t mask)
{
    return __builtin_ctz(mask);
}

/* All ones when the lane is in the mask, else zero. */
static inline uint32_t
lane_filter(uint32_t mask, unsigned lane)
{
    return -(uint32_t) ((mask & lane_bits[lane]) != 0);
}

/* The bits that are set in the address of any lane in the mask. */
static inline uint32_t
union_of_addresses(const uint32_t addresses[WARP_LANES], uint32_t mask)
{
    uint32_t bits = 0;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        bits |= addresses[lane] & lane_filter(mask, lane);
    return bits;
}
