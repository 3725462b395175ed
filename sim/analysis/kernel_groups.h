/* A program's kernels by name. A profile keeps each shape of launch apart, and libraries use many. */
#pragma once

#include "analysis/profile.h"

typedef struct {
    const char *name;
    unsigned number; /* from 1, in order of first launch, as --kernel takes it */
    uint64_t n_launches;
    Totals total;
    double time_lost_us; /* in all its launches */
    Basis basis;
    bool complete;
    GPtrArray *shapes; /* KernelProfile, ranked; the profile owns them */
} KernelGroup;

/* Whether it is no kernel, but a launch such as "(program)" or "(not captured)" that only carries notes. */
bool kernel_stands_for_program(const KernelProfile *kernel);

/* KernelGroup, ranked, of all the real kernels. */
GPtrArray *kernel_groups(const Profile *profile);
