/* What `fix --json` prints for an entry of Triton's cache. It has the keys of fix_json() that apply. */
#pragma once

#include "fix/triton/find_swizzles.h"

char *triton_fix_json(const TritonFixReport *report);
