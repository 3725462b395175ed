#pragma once

#include "sass/run/issue.h"

/* The tiles that a wgmma or tcgen05 instruction reads from shared memory. */
TileOperands mma_read_descriptors(const Issue *issue);
/* Counts its request. */
void mma_request(const Issue *issue);
