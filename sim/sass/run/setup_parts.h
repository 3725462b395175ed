/* What setup.c, driver_bank.c and variables.c share. */
#pragma once

#include "sass/run/setup.h"

enum {
    BUFFER_SPACING_BITS = 38,
    MAX_BUFFERS = UINT16_MAX,
};

#define FIRST_BUFFER_ADDRESS (UINT64_C(1) << 56)

static inline uint64_t
buffer_address(unsigned index)
{
    return FIRST_BUFFER_ADDRESS + ((uint64_t) index << BUFFER_SPACING_BITS);
}

/* NULL `bytes` makes them unknown, for the given cause. */
void set_bank_bytes(LaunchSetup *setup, unsigned bank, uint64_t start, const void *bytes, uint64_t size,
                    Cause cause);
void fill_driver_bank(LaunchSetup *setup);
void load_variables(LaunchSetup *setup);
