/* Seeded programs that are both valid layouts and C without undefined behaviour, given -fwrapv.
 *
 * They access memory as AT(index), and mark each loop with ENTER(depth) before it and STEP(depth) at the
 * start of its body. Each AT has a line of its own. */
#pragma once

#include "trace/records.h"

typedef struct {
    Dim3 grid, block;
    char *body;
} RandomProgram;

/* A `linear` one mostly adds, scales and compares indices, as kernels do, which is where shortcuts apply. */
RandomProgram random_program(uint32_t seed, bool linear);

/* The layout's text, in which the body starts on line BODY_LINE. AT(i) loads word i of 251. */
char *random_program_layout(const RandomProgram *program);

enum {
    BODY_LINE = 5,
};
