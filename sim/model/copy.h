/* The cost of cp.async, which depends on its global addresses as well as its shared ones. */
#pragma once

#include "model/cost.h"

/* Fills in a zeroed `service` for an LDGSTS with at least one active lane. */
void serve_copy(const Arch *arch, const Op *op, const Lanes *lanes, Service *service);
