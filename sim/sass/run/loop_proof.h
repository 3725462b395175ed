/* Watches one period of a loop, and works out how many periods do exactly the same. A period is a fixed
 * number of trips, in which any warp of the cluster may run. */
#pragma once

#include "sass/run/issue.h"

#define ENDLESS_PERIODS UINT64_MAX

LoopProof *loop_proof_new(Cluster *cluster);
void loop_proof_free(LoopProof *proof);

/* These three are called a period apart. The first two show by how much each register seems to grow. */
void loop_proof_save_registers(LoopProof *proof);
void loop_proof_begin(LoopProof *proof);
/* The number of periods that run the same instructions and make the same requests in every block of the set,
 * from the one just watched on. The caller checks that the warps wait and stand as they did before. */
uint64_t loop_proof_end(const LoopProof *proof);

/* Takes each step of the period before it runs. False once the proof has failed. */
bool loop_proof_watch(LoopProof *proof, const Issue *issue);

/* Sets the registers that a period starts from as they would be after this many more. One of the proved
 * periods must be left to run, to bring the other registers and memory up to date. */
void loop_proof_skip(LoopProof *proof, uint64_t n_periods);
