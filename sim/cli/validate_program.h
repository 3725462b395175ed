/* `banksim validate -- PROGRAM`: a capture's prediction against the hardware counters of a second run. */
#pragma once

#include "cli/capture.h"

/* `launches` is the text of --launches, or NULL. Returns the exit status. */
int validate_program(const Arguments *arguments, const char *launches, bool as_json);
