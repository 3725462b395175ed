/* Instructions that use shared memory in ways the model does not price. */
#pragma once

#include "sass/listing.h"

typedef struct {
    NoteKind kind;
    const char *text;
    bool writes_shared;
} UnpricedTraffic;

/* NULL for an instruction that is priced or leaves shared memory alone. */
const UnpricedTraffic *unpriced_traffic(const Instruction *instruction);
