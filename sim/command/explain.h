/* One request, lane by lane. */
#pragma once

#include "analysis/diagnosis/diagnosis.h"

/* A picture of lanes by banks for each phase, and the elements that collide in it. */
void explain_print_request(const Arch *arch, const GPtrArray *regions, const Op *op, const Lanes *lanes);
