#pragma once

#include "sass/isa/listing.h"

/* Sets `spill_id` in the loads and stores of the stack, if nothing else can reach the words that they use. */
void find_spills(Instruction *instructions, size_t n_instructions);

/* The first register id that a spill or a reload reads, or -1 for RZ. */
int spill_source(const Instruction *instruction);
