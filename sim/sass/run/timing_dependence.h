/* Whether a test of an mbarrier passes depends on timing. Usually a failure only repeats the test, but a
 * kernel may do other work meanwhile. */
#pragma once

#include "sass/run/flow.h"

/* Takes a flag for each instruction that tests an mbarrier. Returns one for each whose requests depend on the
 * outcome of such a test. */
bool *find_timing_dependence(const Flow *flow, const bool *is_test);
