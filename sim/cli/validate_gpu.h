/* A trial: requests from a source or from the suite, with what this machine's GPU made of each. */
#pragma once

#include "analysis/validation.h"
#include "api/source.h"
#include "cli/validate_probe.h"
#include "trace/formats.h"

enum {
    DEFAULT_SOURCE_REQUESTS = 2000,
    DEFAULT_SUITE_REQUESTS = 12000,
    MAX_TRIAL_REQUESTS = 200000,
};

/* Zero is the default of every field. */
typedef struct {
    unsigned max_requests;
    uint64_t seed;
    bool timing_only;
    const char *only; /* as in SuiteOptions */
} TrialOptions;

typedef struct {
    const char *kernel;
    const Site *site;
    Request request;
    const char *obstacle; /* why it was not replayed, or NULL */
} TrialRequest;

typedef struct {
    ProbedGpu gpu;
    const Arch *arch; /* the GPU's, which the predictions are for */
    bool counted;     /* else it was only timed */
    bool sampled;
    GArray *requests; /* TrialRequest, those of one site together */
    GPtrArray *notes; /* what the user should know about it */
    Profile *profile; /* holds the sites of a source */
    GPtrArray *suite_sites;
} Trial;

Trial *trial_of_source(Source *source, const TrialOptions *options, GError **error);
Trial *trial_of_suite(const TrialOptions *options, GError **error);
void trial_free(Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

/* Plays the replayed requests, with their measurements, into a sink such as a Validation's. */
gboolean trial_play(const Trial *trial, Sink *sink, GError **error);
gboolean trial_save(const Trial *trial, FILE *file, TraceFormat format, GError **error);
