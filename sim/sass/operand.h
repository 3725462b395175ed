/* Reads one operand of nvdisasm's text. */
#pragma once

#include "sass/listing.h"

typedef struct {
    GStringChunk *strings;
    GHashTable *labels;   /* label or function name -> its pc + 1 */
    uint64_t pc;          /* of the instruction */
    uint64_t function_pc; /* where its code section starts */
} OperandContext;

/* What it cannot read becomes OPERAND_OTHER. */
Operand operand_parse(const char *text, const OperandContext *context);
