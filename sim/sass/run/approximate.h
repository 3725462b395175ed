#pragma once

#include "sass/run/program.h"

/* Whether it is a special function whose result may differ from a GPU's in its last bits. */
bool step_approximates(const Program *program, const Step *step);
