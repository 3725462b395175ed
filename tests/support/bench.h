/* What the benchmarks share. */
#pragma once

enum {
    BENCH_RUNS = 5,
};

typedef struct {
    double seconds; /* of the fastest run, from start to exit */
    double peak_mib;
} Timing;

double bench_seconds(void);

/* Discards the program's output, and aborts if it fails. */
Timing bench_program(const char *const *argv, int n_runs);
