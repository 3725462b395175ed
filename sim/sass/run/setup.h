/* What a launch finds when it starts, and every block sees alike: its shape, constant banks and global
 * buffers. */
#pragma once

#include "sass/isa/listing.h"
#include "sass/run/device_memory.h"
#include "sass/run/value.h"

/* The upper words of generic addresses. The interpreter picks them, beyond any address that a GPU hands out.
 */
enum {
    WINDOW_SHARED = 0x02000001,
    WINDOW_LOCAL,
    WINDOW_CONSTANT,
    WINDOW_PARAMETERS, /* constant bank 0, for a __grid_constant__ */

    WINDOW_OUTSIDE_CODE, /* functions such as vprintf; the lower word is the symbol's index */
};

enum {
    STACK_TOP_BYTES = 512 << 10, /* the most local memory that a thread can have */
    BANK_LIMIT_BYTES = 64 << 10,
    N_CONSTANT_BANKS = 32,
    USER_CONSTANT_BANK = 3,
    FIRST_SM_WITH_CLUSTERS = 90,
    BUFFER_ALIGNMENT_BYTES = 256, /* what cudaMalloc promises */
};

#define WHOLE_WORD UINT32_MAX

/* A word of memory. */
typedef struct {
    uint32_t number;
    uint32_t unknown_bits;
    Cause cause;
    Taint taint;
} Cell;

static inline Cell
unknown_cell(Cause cause)
{
    return (Cell){ .unknown_bits = WHOLE_WORD, .cause = cause };
}

typedef struct {
    char *name;           /* "argument 2", or a variable's */
    bool is_variable;     /* __device__ or __constant__ */
    GBytes *contents;     /* NULL when they are unknown */
    uint64_t shift_bytes; /* from its usual address; see setup_move_buffers() */
} Buffer;

/* The addresses of ptxas's own variables in the shared memory that the driver reserves. All zero if it has
 * none. */
typedef struct {
    uint32_t start, end;
    uint32_t pair_mbarrier, pair_parity;
} ReservedShared;

typedef struct {
    const Listing *listing;
    Dim3 grid, block;
    uint32_t cluster[N_BLOCK_AXES]; /* its size in blocks: 1, 1, 1 unless the launch has clusters */
    Dim3 clusters;                  /* the grid, counted in those */
    bool has_clusters;
    uint32_t dynamic_shared_bytes;
    unsigned thread_columns; /* see thread_in_column_order() */
    ReservedShared reserved;
    GArray *banks[N_CONSTANT_BANKS]; /* Cell; NULL for an empty one */
    GArray *buffers;                 /* Buffer */
    GHashTable *variables;           /* symbol name -> its index + 1 */
    uint32_t *symbol_buffers;        /* by symbol index: its buffer + 1, or 0 */
    char **parameter_labels;         /* what messages call each parameter; NULL for "argument N" */
    /* Only when results are computed. */
    DeviceMemory *device;
    const uint64_t *device_addresses; /* by symbol index: where a variable lies in it, or 0 */
} LaunchSetup;

/* Every parameter starts out unknown. */
LaunchSetup *setup_new(const Listing *listing, Dim3 grid, Dim3 block, uint32_t dynamic_shared_bytes);
void setup_free(LaunchSetup *setup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LaunchSetup, setup_free)

/* setup_new() applies __cluster_dims__. The size must divide the grid; all zero means no clusters. */
void setup_set_cluster(LaunchSetup *setup, Dim3 size);

static inline unsigned
setup_cluster_blocks(const LaunchSetup *setup)
{
    return setup->cluster[0] * setup->cluster[1] * setup->cluster[2];
}

/* Whether a symbol is a variable that must lie in device memory. One whose initial value holds an address
 * gets no place: each launch works that value out for itself. */
bool variable_needs_place(const ElfImage *image, const ElfSymbol *symbol);
/* Global memory, and the variables that have an address there, are then the program's. */
void setup_use_device(LaunchSetup *setup, DeviceMemory *device, const uint64_t *addresses);

/* Where the blocks of a cooperative launch count their arrivals at the grid's barrier; 0 for any other
 * launch. */
void setup_set_grid_workspace(LaunchSetup *setup, uint64_t address);

void setup_set_parameter_bytes(LaunchSetup *setup, uint32_t offset_bytes, const void *bytes, size_t size);
/* Takes over the name and the contents, which may be NULL. Returns the buffer's address, which is in the
 * device if the setup has one. */
uint64_t setup_add_buffer(LaunchSetup *setup, char *name, GBytes *contents);
/* Gives a __device__ or __constant__ variable its contents. */
gboolean setup_set_variable(LaunchSetup *setup, const char *name, GBytes *contents, GError **error);

/* Whether this offset of constant bank 0 lies in the address of a buffer that a parameter passes. */
bool setup_parameter_is_buffer(const LaunchSetup *setup, uint64_t offset_bytes);

/* A view of a setup, which must outlive it, in which the parameters' buffers lie elsewhere. Placement 0
 * reverses their order and sets the bits above their alignment; the others scatter them. */
typedef LaunchSetup MovedSetup;
MovedSetup *setup_move_buffers(const LaunchSetup *setup, unsigned placement);
void moved_setup_free(MovedSetup *moved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MovedSetup, moved_setup_free)

/* Whether the operand reads the generic address at which shared memory starts. */
bool setup_is_shared_window(const LaunchSetup *setup, const Operand *operand);
/* Whether it reads something that depends on the size of a cluster. */
bool setup_is_cluster_constant(const LaunchSetup *setup, const Operand *operand);
bool setup_has_global_contents(const LaunchSetup *setup);
/* The address of a variable within its own space, or of a function. */
bool setup_symbol_address(const LaunchSetup *setup, const char *symbol, uint64_t *address);

/* The word that holds an address. `load` is the instruction to blame if it is unknown. */
Cell setup_constant(const LaunchSetup *setup, unsigned bank, uint32_t address, uint32_t load);
Cell setup_global(const LaunchSetup *setup, uint64_t address, uint32_t load);
/* Whether the address lies in a buffer whose contents are given. */
bool setup_global_is_given(const LaunchSetup *setup, uint64_t address);
