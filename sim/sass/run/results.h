/* Turns ledgers into the records of a stream. */
#pragma once

#include "sass/run/ledger.h"
#include "sass/run/program.h"
#include "trace/stream.h"

typedef struct {
    Box box;
    uint64_t cycles_each;
} BoxCycles;

typedef struct Results Results;

Results *results_new(const Program *program, Stream *stream);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)

gboolean results_begin(Results *results, bool sampled, GError **error);
/* Takes the committed requests out of the ledger. */
gboolean results_add_requests(Results *results, Ledger *ledger, GError **error);
/* Adds the notes and the instruction counts. */
gboolean results_finish(Results *results, const Ledger *ledger, GError **error);
/* The boxes, BoxCycles, must cover the grid. */
gboolean results_add_blocks(Results *results, const GArray *boxes, GError **error);
