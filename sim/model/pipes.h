/* How long an instruction keeps an arithmetic pipe busy, at the least. */
#pragma once

#include "model/sm.h"

/* The SM cycles that one warp instruction takes of `pipe`. Zero for an instruction that the table lacks or
 * that may run elsewhere, so that a sum stays a floor. */
double pipe_cycles(const Arch *arch, const char *mnemonic, Pipe *pipe);

const char *pipe_name(Pipe pipe);
