/* What one SM holds and how fast it computes, per architecture. */
#pragma once

#include "model/arch.h"

/* Documented: CUDA C++ Programming Guide, technical specifications per compute capability. */
enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_BLOCK_Z = 64,
    MAX_GRID_YZ = 65535,
    RESERVED_SHARED_BYTES = 1024, /* for the driver, in each block from sm_80 on */
    SM_REGISTERS = 1 << 16,
    STATIC_SHARED_LIMIT_BYTES = 48 << 10, /* of a block; more must be dynamic */
};

typedef enum {
    PIPE_FP32,
    PIPE_INTEGER,
    PIPE_FP64,
    PIPE_SPECIAL, /* reciprocals, roots and the like */
    PIPE_TENSOR,
    N_PIPES,
} Pipe;

typedef struct {
    unsigned sm;
    unsigned shared_kib;
    unsigned max_threads, max_blocks;
    unsigned block_registers; /* the most that one block may have */
    unsigned partitions;      /* each has a warp scheduler and its share of the registers */
    /* Results per cycle; for the tensor cores, FP16 multiply-adds. 0 where we have no figure. */
    unsigned rate[N_PIPES];
} Sm;

const Sm *sm_of(const Arch *arch);

/* What the driver adds to each block's shared memory. */
static inline unsigned
reserved_shared_bytes(const Sm *sm)
{
    return sm->sm >= 80 ? RESERVED_SHARED_BYTES : 0;
}

/* A block gets shared memory in multiples of this. */
static inline unsigned
shared_granule_bytes(const Sm *sm)
{
    return sm->sm >= 80 ? 128 : 256;
}

/* The most shared memory that a block can ask for. */
static inline unsigned
block_shared_limit_bytes(const Sm *sm)
{
    return sm->sm >= 70 ? sm->shared_kib * 1024 - reserved_shared_bytes(sm) : STATIC_SHARED_LIMIT_BYTES;
}
