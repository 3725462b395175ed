/* What the rules make of an instruction before its addresses are known. The plain and the vector pricing
 * both start from it. */
#pragma once

#include "model/arch.h"

typedef struct {
    unsigned lanes_per_phase; /* twice as many when the request pairs */
    bool may_pair;
    bool merges_lanes; /* lanes on one word share a wavefront */
    unsigned passes;   /* how often each wavefront is taken */
    unsigned least_cycles;
    Basis basis, paired_basis;
} Plan;

Plan plan_for(const Arch *arch, const Op *op);
