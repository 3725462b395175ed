/* What baseline_compare() found, as text. */
#pragma once

#include "report/baseline.h"

#include <stdio.h>

void baseline_print(const Baseline *baseline, FILE *file);
