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
    MATRIX_ROWS = 8,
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
    N_OP_KINDS,
} OpKind;

typedef struct {
    OpKind kind;
    uint8_t width_bytes; /* per lane; 16 for a matrix row */
    uint8_t n_lanes;     /* lanes that give an address: 8 per matrix, else 32 */
    bool transposed;
    bool generic;    /* LD, ST, ATOM or RED */
    bool spins;      /* ATOMS.CAST.SPIN, the CAS of a retry loop */
    bool unmeasured; /* a spelling whose cost is only assumed to be that of its kind */
    uint16_t first_sm;
    char mnemonic[46]; /* as written, in upper case */
} Op;

/* What the lanes of one warp ask for. Only the entries of active lanes mean anything. */
typedef struct {
    uint32_t active;             /* bit t is set when lane t takes part */
    uint32_t shared[WARP_LANES]; /* byte addresses */
    uint64_t global[WARP_LANES]; /* cp.async only */
} Lanes;

gboolean op_parse(const char *mnemonic, Op *op, GError **error);

/* Refuses an address that is misaligned or outside shared memory, naming the lane. */
gboolean op_check_lanes(const Op *op, const Lanes *lanes, GError **error);

static inline bool
op_is_copy(const Op *op)
{
    return op->kind == OP_COPY_CACHED || op->kind == OP_COPY_BYPASS;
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

static inline bool
lane_is_in(uint32_t mask, unsigned lane)
{
    return (mask >> lane & 1) != 0;
}
