/* The profile is the sink that every report reads: totals, and a bounded sample of requests, per site. */
#pragma once

#include "analysis/global_profile.h"
#include "model/cost.h"
#include "trace/stream.h"

enum {
    MAX_SITE_TILES = 1 << 10,
};

#define CALLER_SEPARATOR " < "

typedef struct {
    uint64_t requests, wavefronts, conflicts, cycles, bytes_used;
    uint64_t bulk_bytes, tensor_cycles; /* of tile operations; see TileCost */
} Totals;

/* One (kernel, at, op), or one instruction when the profile is by pc. */
typedef struct SiteProfile {
    Site *site; /* the first of those merged; its `at` is never NULL */
    Totals total;
    uint64_t n_executed; /* like total.requests, but also of instructions that have no wavefronts */
    double time_lost_us; /* to its conflicts, in one launch; 0 until profile_times() fills it in */
    Basis basis;
    bool has_gap; /* some of its requests are not in the totals */
    bool random;  /* its addresses are seeded draws */
    /* A random site may be drawn more often than one launch runs it. The next two then cover these draws. */
    Totals drawn;
    double wavefronts_squared; /* summed over requests, for the spread */
    unsigned most_wavefronts;  /* in one request */
    /* Of the requests that it makes if it runs, each taken once. They are in no total, but are among `worst`
     * and `distinct`. */
    Totals examples;
    unsigned most_example_wavefronts;
    Lanes worst; /* most conflicts, then most wavefronts; needs ProfileOptions.with_worst or max_distinct */
    /* The rest is kept only with ProfileOptions.max_distinct. */
    uint32_t low_byte, end_byte; /* the range of addresses touched */
    GPtrArray *distinct;         /* Request, each with its whole count, in the order first seen */
    bool distinct_is_sample;     /* then it is a uniform sample of the distinct requests */
    GPtrArray *tiles; /* of a tile operation, else NULL: its first MAX_SITE_TILES distinct TileRequest */
    /* With ProfileOptions.by_caller, a line that several lines call has a SiteProfile for each of them. These
     * have no `distinct` and no range of addresses. */
    GPtrArray *calls;               /* ranked; else NULL */
    const struct SiteProfile *line; /* of a call: the site that it is a part of; else NULL */
    char *caller;                   /* of a call: "gemm.cu:42", or several frames, innermost first */
} SiteProfile;

typedef struct {
    NoteKind kind;
    const SiteProfile *site; /* or NULL */
    char *text;
    uint64_t count;
} ProfileNote;

typedef struct {
    LaunchCode code;
    uint64_t n_launches;
} CountedCode;

/* The launches of one name and shape. */
typedef struct {
    Launch *launch; /* the first of them, with the mean of their instructions */
    uint64_t n_launches;
    bool block_runs_vary; /* the launches differ in their block runs */
    Totals total;
    double time_lost_us;   /* as in SiteProfile */
    GPtrArray *sites;      /* SiteProfile, ranked by time lost, conflicts, cycles, first appearance */
    GPtrArray *arrays;     /* Array */
    GPtrArray *notes;      /* ProfileNote */
    GlobalProfile *global; /* NULL when the source cannot tell, or was not asked */
    CountedCode codes[MAX_TIMED_VARIANTS]; /* of a capture: the first that differ */
    unsigned n_codes;
} KernelProfile;

typedef struct {
    const Arch *arch;
    Totals total;
    bool complete;
    GPtrArray *kernels; /* KernelProfile, in order of first launch */
    /* Of a whole program that was run. */
    struct {
        bool was_run, is_computed;
        int exit_status;
    } program;
} Profile;

typedef struct {
    bool by_pc;
    bool by_caller;   /* see SiteProfile.calls */
    bool with_worst;  /* see SiteProfile.worst */
    bool with_global; /* see KernelProfile.global */
    /* About how many distinct requests to keep over all sites; 0 keeps none, which is fastest. */
    size_t max_distinct;
    uint64_t seed; /* of that sample */
    /* Sees every request, for figures that need more than totals. The site and kernel are still unranked. */
    void (*observe)(const KernelProfile *kernel, const SiteProfile *site, const Request *request, void *data);
    void *observe_data;
} ProfileOptions;

typedef struct Profiler Profiler;

Profiler *profiler_new(const ProfileOptions *options);
Sink *profiler_sink(Profiler *profiler);
/* Call it once, after stream_finish(). `arch` is reported when there was no launch. */
Profile *profiler_finish(Profiler *profiler, const Arch *arch);
void profiler_free(Profiler *profiler);
void profile_free(Profile *profile);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profiler, profiler_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* For parts of one profile, whose sum cannot overflow. */
void totals_add(Totals *sum, const Totals *more);

/* Puts most conflicts first, then most cycles. */
int totals_compare_rank(const Totals *left, const Totals *right);
/* Puts most time lost first, and then does the same. */
int losses_compare_rank(double left_us, const Totals *left, double right_us, const Totals *right);
/* The same, for g_ptr_array_sort() of SiteProfiles. */
int sites_compare_rank(gconstpointer a, gconstpointer b);

/* What a site's mean, spread and worst case are taken over. */
const Totals *site_sample(const SiteProfile *site);
/* Whether only the cost of its requests is known, and not their number. */
static inline bool
site_has_only_examples(const SiteProfile *site)
{
    return site->total.requests == 0 && site->examples.requests > 0;
}

/* The sum of all sites' examples. */
Totals profile_examples(const Profile *profile);
/* The standard deviation of a site's wavefronts per request. */
double site_spread(const SiteProfile *site);

/* Whether a user's `--at` names the site: its whole `at`, a part of it cut at "/" or ":" ("gemm.cu:42",
 * "42"), its pc ("0x1a0") or its op. */
bool site_matches(const Site *site, const char *pattern);

/* Whether a note of this kind makes a report incomplete. */
bool note_leaves_gap(NoteKind kind);
/* Whether it has requests, all of them are counted, and none has a conflict. */
bool profile_is_conflict_free(const Profile *profile);
bool kernel_is_complete(const KernelProfile *kernel);
/* The weakest of its sites. */
Basis kernel_basis(const KernelProfile *kernel);

/* "kernel: at: text (n instructions)"; the kernel is left out when it is NULL. */
char *describe_note(const KernelProfile *kernel, const ProfileNote *note);
/* describe_note() of everything that makes the profile incomplete. */
GStrv describe_gaps(const Profile *profile);
