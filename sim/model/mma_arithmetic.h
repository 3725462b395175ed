/* What the tensor cores compute, bit for bit. They do not round as a chain of FMAs does. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MMA_MAX_ROWS = 16, /* of A, for one warp */
    MMA_MAX_COLUMNS = 256,
    MMA_MAX_ROW_BYTES = 128,
    MMA_COLUMN_STEP = 8,
};

typedef enum {
    MMA_F16,
    MMA_BF16,
    MMA_TF32,
    MMA_E4M3,
    MMA_E5M2,
    MMA_F32,
    MMA_F64,
    MMA_S8,
    MMA_U8,
    MMA_S4,
    MMA_U4,
    MMA_S32,
    MMA_B1, /* multiplied by AND */
    N_MMA_TYPES,
} MmaType;

typedef struct {
    uint16_t m, n;      /* `m` is one warp's share, and `n` a multiple of MMA_COLUMN_STEP */
    uint8_t row_bytes;  /* of A and of B, along K: at most 32 but for doubles */
    uint8_t a, b, sums; /* MmaType */
    bool is_sparse;     /* then B has twice the bytes of A */
    bool negates;       /* the products */
    bool saturates;     /* integer sums */
} MmaForm;

/* A row of A, or a column of B. */
typedef struct {
    _Alignas(8) uint8_t bytes[MMA_MAX_ROW_BYTES];
    uint64_t picks; /* of a sparse A: its metadata */
} MmaRow;

/* Each sum has its bits in the low end. */
typedef uint64_t MmaSums[MMA_MAX_ROWS][MMA_MAX_COLUMNS];

unsigned mma_type_bits(MmaType type);
/* By its name in SASS, such as "BF16". N_MMA_TYPES for any other word. */
MmaType mma_type_named(const char *name);

/* sums += a x b */
void mma_multiply(const MmaForm *form, const MmaRow *a, const MmaRow *b, MmaSums sums);
