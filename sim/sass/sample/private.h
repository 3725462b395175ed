/* What the parts of sample.h share. */
#pragma once

#include "model/sectors.h"
#include "sass/run/observer.h"
#include "sass/sample/sample.h"

/* recorder.c runs one block at a time. */

typedef struct BlockRecorder BlockRecorder;
typedef struct Sharing Sharing;

BlockRecorder *block_recorder_new(const LaunchSetup *setup, const Arch *arch, LaunchSample *sample);
void block_recorder_free(BlockRecorder *recorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockRecorder, block_recorder_free)

/* Runs a cluster, and records its first block. It stops after about `*work` instructions and lines of that
 * block, and sets it to what it took. */
SampledBlock record_block(BlockRecorder *recorder, uint64_t cluster, Sharing *sharing, uint64_t *work);
void sampled_block_clear(SampledBlock *block);

/* requests.c prices requests, and keeps them in the sample. */

typedef struct RequestTable RequestTable;

RequestTable *request_table_new(const Arch *arch, LaunchSample *sample);
void request_table_free(RequestTable *table);
/* Each fills in an event's request, and is false if the instruction makes none. */
bool find_lane_request(RequestTable *table, const Issue *issue, WarpEvent *event);
bool find_tile_request(RequestTable *table, const Issue *issue, const TileOperands *tiles, WarpEvent *event);
/* For an instruction of which nothing is known but that it runs. */
bool guess_request(RequestTable *table, const Issue *issue, WarpEvent *event);

/* undecided.c */

/* The instructions that a warp is taken to run behind a branch that it cannot decide, as uint32_t. NULL if no
 * guess would be near the truth. */
GArray *guess_path(const Flow *flow, uint32_t branch, const SkippedCode *skipped);

/* sharing.c finds how much of what a block touches is touched by others too. */

Sharing *sharing_new(size_t n_instructions);
void sharing_free(Sharing *sharing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sharing, sharing_free)

/* Only blocks that run at the same time are compared. Any block tells where the instructions reach. */
void sharing_start_block(Sharing *sharing, bool is_compared);
void sharing_add_request(Sharing *sharing, const LaunchSample *sample, const WarpEvent *event);
/* Returns the lines that it looked at. */
unsigned sharing_add_bulk_copy(Sharing *sharing, const Issue *issue, const TileOperand *tile);
/* Call it when the neighbours have been compared. */
void sharing_note_neighbours(const Sharing *sharing, LaunchSample *sample);
/* The launch does `scale` times the work of the blocks that were not compared. */
void sharing_finish(const Sharing *sharing, double scale, LaunchSample *sample);
