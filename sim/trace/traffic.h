/* Instructions that use shared memory in ways the model does not price. */
#pragma once

#include "trace/records.h"

typedef struct {
    NoteKind kind;
    const char *text;
    bool writes_shared;
} UnpricedTraffic;

/* Takes an opcode without modifiers. NULL for one that is priced or leaves shared memory alone. */
const UnpricedTraffic *traffic_of_opcode(const char *opcode);
