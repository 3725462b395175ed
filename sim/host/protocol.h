/* What cuda/runtime/, inside the user's program, and banksim say to each other over a socket. The program
 * sends a question and waits for the answer. Each is a HostMessage, followed by `text_bytes` of further
 * bytes.
 *
 * Device memory is one file that both processes map, so a copy's bytes do not pass through the socket. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

/* "PID SOCKET MEMORY": banksim's process id, and two open descriptors. */
#define HOST_ENV "BANKSIM_HOST"

/* NVIDIA's libraries, whose calls are skipped: how their functions begin, and what to call them. */
#define FOR_EACH_SKIPPED_LIBRARY(X)                                                                          \
    X(cublas, "cuBLAS")                                                                                      \
    X(cudnn, "cuDNN") X(cufft, "cuFFT") X(curand, "cuRAND") X(cusolver, "cuSOLVER") X(cusparse, "cuSPARSE")

enum {
    HOST_MAX_TEXT_BYTES = 1 << 30,
    HOST_SKIPPED_ARGUMENTS = 32,
};

/* The runtime API's numbers for them. */
typedef enum {
    HOST_SUCCESS = 0,
    HOST_INVALID_VALUE = 1,
    HOST_OUT_OF_MEMORY = 2,
    HOST_NOT_FOUND = 500,
    HOST_OUT_OF_RESOURCES = 701,
    HOST_COOPERATIVE_TOO_LARGE = 720,
    HOST_NOT_SUPPORTED = 801,
    HOST_INVALID_CLUSTER_SIZE = 912,
} HostStatus;

/* The comments give the question's fields, then the answer's. */
typedef enum {
    HOST_HELLO,           /* range: where the program has mapped device memory -> device */
    HOST_LIST_FUNCTIONS,  /* text: the path of an ELF file -> text: "ADDRESS NAME" for its CUDA functions */
    HOST_ALLOCATE,        /* range's size and kind -> range */
    HOST_FREE,            /* range's address and kind */
    HOST_FIND_ALLOCATION, /* range's address -> range */
    HOST_COUNT_MEMORY,    /* -> range's size: the bytes allocated */
    HOST_COPY,            /* copy -> copy: with no slices, unless the program has to move the bytes */
    HOST_LOAD_MODULE,     /* text: a fatbin, cubin or PTX -> id */
    HOST_FIND_VARIABLE,   /* id of the module, text: the symbol -> range */
    HOST_SHARE_VARIABLE,  /* range: a __managed__ variable, which the host code is about to use */
    HOST_FIND_KERNEL,     /* id of the module, text: the symbol -> kernel, text: HostParameter[] */
    HOST_COUNT_BLOCKS,    /* launch -> id: how many blocks an SM holds */
    HOST_LAUNCH,          /* launch, text: the parameters -> text: what the kernel prints */
    HOST_ENCODE_MAP,      /* map -> text: the tensor map */
    HOST_NOTE_MISSING,    /* text: a call that the runtime lacks */
    HOST_NOTE_SKIPPED,    /* arguments, text: the library that was called */
    HOST_NOTE_STRIPPED,   /* NVIDIA's runtime is running, since its functions could not be found */
    HOST_COUNT_CLUSTERS,  /* launch -> id: how many clusters the GPU holds */
    N_HOST_QUESTIONS,
} HostQuestion;

typedef enum {
    HOST_MEMORY_DEVICE,
    HOST_MEMORY_PINNED,
    HOST_MEMORY_MANAGED,
    HOST_MEMORY_VARIABLE,
} HostMemoryKind;

typedef struct {
    uint64_t address, size_bytes;
    uint32_t kind; /* HostMemoryKind */
} HostRange;

typedef struct {
    char name[32];
    uint64_t memory_bytes;
    uint32_t sm, n_sms, clock_khz, memory_clock_khz, memory_bus_bits, l2_bytes;
    uint32_t sm_shared_bytes, block_shared_bytes, reserved_shared_bytes;
    uint32_t sm_threads, sm_blocks, sm_registers, block_registers;
} HostDevice;

typedef struct {
    uint64_t address, row_pitch_bytes, slice_pitch_bytes;
} HostRows;

static inline uint64_t
host_row_address(const HostRows *rows, uint64_t row, uint64_t slice)
{
    return rows->address + row * rows->row_pitch_bytes + slice * rows->slice_pitch_bytes;
}

typedef struct {
    HostRows to, from;
    uint64_t row_bytes, n_rows, n_slices;
    uint32_t fill, fill_bytes; /* a constant in place of `from`, unless the second is 0 */
} HostCopy;

typedef struct {
    uint32_t id, sm, ptx_sm, registers, shared_bytes, max_threads;
    uint32_t cluster[3]; /* zeros unless the kernel fixes it */
} HostKernel;

typedef struct {
    uint32_t offset_bytes, size_bytes;
} HostParameter;

typedef struct {
    uint32_t kernel;
    uint32_t grid[3], block[3], cluster[3];
    uint32_t dynamic_shared_bytes;
    uint32_t is_cooperative;
} HostLaunch;

/* The arguments of cuTensorMapEncodeTiled. */
typedef struct {
    uint64_t address, sizes[5], strides_bytes[4];
    uint32_t type, rank, box[5], steps[5], interleave, swizzle, l2_promotion, fill;
} HostTensorMap;

typedef struct {
    uint32_t code; /* a HostQuestion, or in an answer a HostStatus */
    uint32_t text_bytes;
    union {
        uint64_t arguments[HOST_SKIPPED_ARGUMENTS];
        uint32_t id;
        HostRange range;
        HostDevice device;
        HostCopy copy;
        HostKernel kernel;
        HostLaunch launch;
        HostTensorMap map;
    };
} HostMessage;

/* Sends or receives all the bytes. False once the other side has gone. */
static inline bool
host_transfer(int connection, bool sends, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        char *next = (char *) bytes + done;
        ssize_t moved = TEMP_FAILURE_RETRY(sends ? send(connection, next, size - done, MSG_NOSIGNAL)
                                                 : recv(connection, next, size - done, 0));

        if (moved <= 0)
            return false;
        done += moved;
    }
    return true;
}
