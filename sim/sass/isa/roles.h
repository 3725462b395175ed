/* What each operand of an instruction is for, whether or not the interpreter defines the instruction. */
#pragma once

#include "sass/isa/listing.h"

/* Whether the word is among the space-separated `words`. */
bool word_is_among(const char *word, const char *words);
bool instruction_has_any_modifier(const Instruction *instruction, const char *modifiers);

/* Whether every modifier is among the space-separated ones. */
bool modifiers_are_among(const Instruction *instruction, const char *known);
/* Whether it initialises, signals or tests the mbarrier at its address. */
bool instruction_uses_mbarrier(const Instruction *instruction);
/* Of UBLKCP or UBLKRED, whose destination is operand 0 and whose source is operand 1. */
bool bulk_operand_is_shared(const Instruction *instruction, unsigned index);
/* Whether its operands start with these kinds: A for an address, R, U and P for the three kinds of register.
 */
bool operands_are(const Instruction *instruction, const char *kinds);

bool operand_is_predicate(const Operand *operand);
/* How many of its leading operands it writes. */
unsigned instruction_n_results(const Instruction *instruction);
/* How many consecutive registers an operand stands for; for an address, how many words it has. */
unsigned operand_width(const Instruction *instruction, unsigned index);
/* The words that a load, store or atomic moves for each lane. */
unsigned instruction_transfer_words(const Instruction *instruction);
/* The register that an operand names, numbered as in RegisterList; -1 for RZ, PT and other operands. */
int operand_register_id(const Operand *operand);
