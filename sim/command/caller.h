/* Who runs a command: the program, or one call of the library. A command prints and reports only through
 * this, so both get the same flags, text and JSON. */
#pragma once

#include "source/source.h"

#include <stdio.h>

typedef struct {
    FILE *out, *err;
    bool is_coloured;
    /* Adds to the source's options what no flag gives, such as the progress bar. */
    void (*complete_source)(SourceOptions *source, void *data);
    /* Takes the error that ends a command. */
    void (*fail)(const GError *error, void *data);
    /* If this is set, it takes the JSON of every report, and the text is printed as well unless --json is
     * given. */
    void (*take_json)(char *json, void *data);
    void *data;
} Caller;

/* The caller of this thread's command. caller_set() returns the one before. */
const Caller *caller(void);
const Caller *caller_set(const Caller *next);

/* As printf() and puts(), to the caller's `out`. */
void print(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_line(const char *text);

/* A command reports with `if (wants_json(flag)) print_json(...); if (!flag) print_text(...);`, where `flag`
 * tells whether --json was given. print_json() frees the text. */
bool wants_json(bool flag);
void print_json(char *json);
