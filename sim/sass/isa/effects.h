/* What an instruction may do, as far as its text tells. */
#pragma once

#include "sass/isa/listing.h"

/* Whether it may put a request on the shared-memory pipe. */
bool may_make_request(const Instruction *instruction);
/* Whether it may change an mbarrier. */
bool may_signal(const Instruction *instruction);
/* Whether each of its lanes gives an address that may lie in one of these spaces. */
bool lanes_address(const Instruction *instruction, unsigned spaces);
/* Whether it may be the atomic with which tensormap.cp_fenceproxy copies a map to global memory. */
bool may_publish_tensor_map(const Instruction *instruction);
/* Whether it has no definition, and may do more than write its results. */
bool has_unknown_effect(const Instruction *instruction);

/* Whether it is a CALL of a function. Compilers also use CALL as a long jump. */
bool is_call(const Instruction *instruction);
/* Whether some lanes may pass a control instruction by. */
bool is_conditional(const Instruction *instruction);
bool ends_thread(const Instruction *instruction);
