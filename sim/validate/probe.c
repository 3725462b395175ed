#include "validate/probe.h"

#include "base/error.h"
#include "base/input.h"
#include "base/scratch.h"
#include "base/tools.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

typedef struct {
    ProbedGpu gpu;
    ProbeResult *results;
    unsigned n_requests, n_answered;
    char **refusal;
    ProgressFunc progress;
} Answers;

static bool
parse_number(const char *text, unsigned limit, unsigned *number)
{
    guint64 value = 0;
    bool fits = g_ascii_string_to_unsigned(text, 10, 0, limit, &value, NULL);

    *number = value;
    return fits;
}

static bool
parse_figure(const char *text, bool *was_taken, double *figure)
{
    char *end;

    *was_taken = strcmp(text, "-") != 0;
    *figure = g_ascii_strtod(text, &end);
    return !*was_taken || (end != text && *end == '\0');
}

static bool
parse_gpu(char **fields, ProbedGpu *gpu)
{
    g_strlcpy(gpu->name, fields[0], sizeof gpu->name);
    return parse_number(fields[1], UINT_MAX, &gpu->sm) &&
           parse_number(fields[2], UINT_MAX, &gpu->shared_bytes) &&
           parse_number(fields[3], UINT_MAX, &gpu->cuda_version);
}

static bool
parse_result(char **fields, bool was_skipped, Answers *answers)
{
    unsigned index;

    if (answers->n_requests == 0 || !parse_number(fields[0], answers->n_requests - 1, &index))
        return false;
    answers->n_answered++;
    if (answers->progress != NULL)
        answers->progress(answers->n_answered / (double) answers->n_requests, NULL);
    if (was_skipped) {
        answers->results[index].obstacle = g_intern_string(fields[1]);
        return true;
    }
    Measurement *measured = &answers->results[index].measured;
    return parse_figure(fields[1], &measured->has_wavefronts, &measured->wavefronts) &&
           parse_figure(fields[2], &measured->has_conflicts, &measured->conflicts) &&
           parse_figure(fields[3], &measured->has_cycles, &measured->cycles) &&
           parse_figure(fields[4], &measured->has_bulk_bytes, &measured->bulk_bytes);
}

/* NVIDIA's libraries may print too, so a line that begins with no word of ours is passed over. */
static gboolean
take_line(const char *line, Answers *answers, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(line, "\t", 0);
    unsigned n_fields = g_strv_length(fields);
    bool understood = true;

    if (n_fields < 2)
        return TRUE;
    if (strcmp(fields[0], "failed") == 0)
        return fail_missing(error, "%s", fields[1]);
    if (strcmp(fields[0], "refused") == 0 && answers->refusal != NULL && *answers->refusal == NULL)
        *answers->refusal = g_strdup(fields[1]);
    else if (strcmp(fields[0], "gpu") == 0)
        understood = n_fields == 5 && parse_gpu(fields + 1, &answers->gpu);
    else if (strcmp(fields[0], "measured") == 0)
        understood = n_fields == 6 && parse_result(fields + 1, false, answers);
    else if (strcmp(fields[0], "skipped") == 0)
        understood = n_fields == 3 && parse_result(fields + 1, true, answers);
    return understood || fail_missing(error, "the GPU probe is not of this version: it said '%s'", line);
}

static gboolean
read_answers(int fd, Answers *answers, GError **error)
{
    g_autoptr(Input) input = input_new_for_fd("the GPU probe", fd);
    char *line;
    size_t length;

    while (input_next_line(input, &line, &length, error)) {
        if (line == NULL)
            return TRUE;
        if (!take_line(line, answers, error))
            break;
    }
    return FALSE;
}

static gboolean
run_probe(const char *verb, const char *path, Answers *answers, GError **error)
{
    g_autofree char *program = gpu_part_find("banksim-probe", error);
    const char *argv[] = { program, verb, path, NULL };
    g_autoptr(GError) cause = NULL;
    int fd, status = 0;
    GPid pid;

    if (program == NULL)
        return FALSE;
    if (!g_spawn_async_with_pipes(NULL, (char **) argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
                                  NULL, &fd, NULL, &cause))
        return fail_missing(error, "cannot start the GPU probe: %s", cause->message);

    gboolean answered = read_answers(fd, answers, error);
    if (answers->progress != NULL)
        answers->progress(1, NULL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!answered)
        return FALSE;
    if (!g_spawn_check_exit_status(status, &cause))
        return fail_missing(error, "the GPU probe stopped: %s", cause->message);
    if (answers->gpu.sm == 0 || answers->n_answered != answers->n_requests)
        return fail_missing(error, "the GPU probe stopped before it had answered");
    return TRUE;
}

gboolean
probe_describe(ProbedGpu *gpu, GError **error)
{
    Answers answers = { 0 };

    if (!run_probe("describe", NULL, &answers, error))
        return FALSE;
    *gpu = answers.gpu;
    return TRUE;
}

static ProbeResult *
run_requests(const char *verb, const GArray *requests, ProgressFunc progress, char **refusal, GError **error)
{
    g_autoptr(Scratch) scratch = scratch_new(error);

    if (scratch == NULL)
        return NULL;

    g_autofree char *path = g_build_filename(scratch->path, "requests", NULL);
    g_autofree ProbeResult *results = g_new0(ProbeResult, requests->len);
    Answers answers = {
        .results = results, .n_requests = requests->len, .refusal = refusal, .progress = progress
    };
    if (!g_file_set_contents(path, requests->data, requests->len * sizeof(ProbeRequest), error) ||
        !run_probe(verb, path, &answers, error))
        return NULL;
    return g_steal_pointer(&results);
}

/* Adds the counts of as many copies as one run of the probe takes, from `*next` on. */
static gboolean
instrument_some(const GArray *requests, unsigned *next, ProbeResult *results, ProgressFunc progress,
                GError **error)
{
    g_autoptr(GArray) copies = g_array_new(FALSE, FALSE, sizeof(ProbeRequest));
    unsigned indices[MAX_INSTRUMENTED] = { 0 };

    for (; *next < requests->len && copies->len < MAX_INSTRUMENTED; ++*next) {
        const ProbeRequest *request = &g_array_index(requests, ProbeRequest, *next);

        if (op_is_copy(&request->op) && results[*next].obstacle == NULL) {
            indices[copies->len] = *next;
            g_array_append_vals(copies, request, 1);
        }
    }
    if (copies->len == 0)
        return TRUE;

    g_autofree ProbeResult *counts = run_requests("instrument", copies, progress, NULL, error);
    for (unsigned i = 0; counts != NULL && i < copies->len; i++) {
        Measurement *timed = &results[indices[i]].measured;

        counts[i].measured.has_cycles = timed->has_cycles;
        counts[i].measured.cycles = timed->cycles;
        *timed = counts[i].measured;
    }
    return counts != NULL;
}

ProbeResult *
probe_measure(const GArray *requests, bool timing_only, ProgressFunc progress, char **refusal, GError **error)
{
    ProbeResult *results = run_requests(timing_only ? "time" : "count", requests, progress, refusal, error);
    g_autoptr(GError) failure = NULL;

    for (unsigned next = 0; results != NULL && !timing_only && *refusal == NULL && next < requests->len;)
        if (!instrument_some(requests, &next, results, progress, &failure))
            *refusal = g_strdup(failure->message);
    return results;
}
