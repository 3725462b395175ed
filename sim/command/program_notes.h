/* The notes that the details of a program's kernels do not show. */
#pragma once

#include "analysis/profile.h"

/* Prints what concerns the whole program, then the remarks of the KernelProfiles that are not in the set
 * `detailed`. Each text comes once. */
void program_notes_print(const Profile *profile, GHashTable *detailed, bool show_all);
