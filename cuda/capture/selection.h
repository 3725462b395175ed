/* Which launches the user asked for, and how to know them again in another run. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads the filters from the environment. Call it once, first. */
void selection_init(void);

bool selection_takes_kernel(const char *mangled_name);

/* Counts a launch of a kernel that was taken. False if its number is not wanted. */
bool selection_take_launch(void);

/* Counts a launch by its name, and returns its ordinal as LaunchChunk has it. */
uint64_t selection_next_ordinal(const char *mangled_name, bool in_graph);

/* A number from the environment; 0 when it is not set. */
uint64_t setting_number(const char *name);
