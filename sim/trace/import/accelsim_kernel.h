/* Turns the instructions of one traced launch into the stream's records. */
#pragma once

#include "trace/import/accelsim_line.h"
#include "trace/stream.h"

enum {
    MAX_ACCELSIM_INSTRUCTIONS = 1 << 20, /* distinct ones, of any kind, in a kernel */
};

/* Where generic addresses land. Zero is "not recorded". */
typedef struct {
    uint64_t shared_base, local_base;
    uint64_t cluster_rank; /* of the current block */
} AddressWindows;

typedef struct AccelsimKernel AccelsimKernel;

/* The launch must have begun. `windows` must outlive the kernel. */
AccelsimKernel *accelsim_kernel_new(Stream *stream, const AddressWindows *windows);
void accelsim_kernel_free(AccelsimKernel *kernel);

gboolean accelsim_kernel_execute(AccelsimKernel *kernel, const AccelsimLine *line, GError **error);
gboolean accelsim_kernel_end_block(AccelsimKernel *kernel, GError **error);
/* Adds the instruction counts, and a note on each thing that the trace could not tell. */
gboolean accelsim_kernel_finish(AccelsimKernel *kernel, uint64_t n_blocks_in_grid, GError **error);
