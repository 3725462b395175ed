/* Compares what an attempt's kernels write with what the original's do. */
#pragma once

#include "fix/proof/attempt.h"

/* For a typed launch that has been run. It does nothing the second time. */
void compare_typed_launch(Attempt *attempt);
/* For a program: sets the attempt's options so that the old kernel is computed beside each changed one. */
void compare_launches_as_they_run(Attempt *attempt);
