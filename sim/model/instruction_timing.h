/* When an instruction may issue, what it keeps busy, and when its results come. */
#pragma once

#include "model/opcode.h"

enum {
    N_SCOREBOARDS = 6,
    NO_SCOREBOARD = 7,
    N_REGISTER_BANKS = 2,
    /* A bank gives one operand a cycle, and an instruction issues once its banks are at most this far behind.
     * Published: the first, by Huerta et al., "Analyzing Modern NVIDIA GPU cores", 2025.
     * Measured:  H100, rows outer_product and three_operands of traces/timing/h100-pipes.txt. */
    REGISTER_BACKLOG_CYCLES = 1,
};

/* What the compiler tells the warp scheduler. A result of varying latency raises a scoreboard until it has
 * come, and so does a register that is yet to be read. */
typedef struct {
    uint8_t stall_cycles; /* before the warp issues the next */
    bool yields;          /* to another warp */
    uint8_t write_scoreboard, read_scoreboard;
    uint8_t awaited; /* a bit for each scoreboard */
} ControlCode;

/* Bits 105 to 121 of an instruction. `encoding` is NULL when it is not known.
 * Published: Jia et al., "Dissecting the NVIDIA Volta GPU Architecture via Microbenchmarking". */
static inline ControlCode
control_code(const uint8_t *encoding)
{
    uint32_t bits = encoding != NULL ? (encoding[13] | encoding[14] << 8 | encoding[15] << 16) >> 1 : 0x7f0;

    return (ControlCode){ MAX(bits & 15, 1), !(bits >> 4 & 1), bits >> 5 & 7, bits >> 8 & 7,
                          bits >> 11 & 63 };
}

typedef struct {
    ExecutionUnit unit;
    uint16_t busy_cycles;    /* of that unit, in the warp's partition of the SM */
    uint16_t latency_cycles; /* where a scoreboard waits for it, and it makes no request to memory */
} InstructionTiming;

InstructionTiming instruction_timing(const Arch *arch, const char *mnemonic);
