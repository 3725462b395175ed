/* The time model and the global sectors against an H100, on kernels that played no part in building the
 * model. `test_scored CUBIN` checks those of cuda/scored/. `test_scored CUBIN --table [FILE]` prints the
 * errors that docs/internals/accuracy.md has, for them and for the launches in another such file. */
#include "support/support.h"
#include "timing/floors.h"
#include "timing/time_report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SCORED_PATH "traces/timing/h100-scored.txt"
/* Layouts whose measured times are further apart must be predicted in their order. */
#define CLEAR_GAP 1.05
/* Predictions that are closer are a tie. */
#define LEAST_GAP 1.001

enum {
    KNOWN_WRONG_ORDERS = 2,
    KNOWN_WORST_ERROR_PERCENT = 33, /* a public kernel has the stated one */
    SLACK_PERCENT = 3,              /* another version of nvcc gives other code than was measured */
};

typedef enum {
    COLUMN_FAMILY,
    COLUMN_TIME,
    COLUMN_LOAD_SECTORS,
    COLUMN_STORE_SECTORS,
    COLUMN_GRID,
    COLUMN_BLOCK,
    COLUMN_CLUSTER,
    COLUMN_SHARED_BYTES,
    COLUMN_ARGUMENTS,
    COLUMN_KERNEL,
    COLUMN_FILE, /* only for kernels that are not in the cubin */
} ScoredColumn;

/* Those from FIRST_ABLATION on are the model without each ModelPart. */
typedef enum {
    BY_MODEL,
    BY_LARGEST_FLOOR,
    BY_ROOFLINE,
    FIRST_ABLATION,
    N_PREDICTORS = FIRST_ABLATION + N_MODEL_PARTS,
} Predictor;

typedef struct {
    GStrv columns;
    double measured_us, predicted_us[N_PREDICTORS], without_conflicts_us;
    Bottleneck bound;
    uint64_t conflicts, load_sectors, store_sectors;
} Scored;

typedef struct {
    unsigned n;
    double median, worst;
} Errors;

typedef struct {
    Errors time, speed_up;
    unsigned n_pairs, n_wrong_orders;
} Score;

static GArray *kernels; /* Scored; a family's members are neighbours */

static const TimePrediction *
require_time(GHashTable *times, const KernelProfile *kernel)
{
    const TimePrediction *time = g_hash_table_lookup(times, kernel);

    if (time->why_unknown != NULL)
        g_error("%s: %s", kernel->launch->name, time->why_unknown);
    return time;
}

static Source *
open_launch(char **columns, const char *cubin, const Gpu *gpu)
{
    SourceOptions options = {
        .path = columns[COLUMN_FILE] != NULL ? columns[COLUMN_FILE] : cubin,
        .gpu = gpu,
        .kernel = columns[COLUMN_KERNEL],
        .arguments = columns[COLUMN_ARGUMENTS],
        .dynamic_shared_bytes = strtoul(columns[COLUMN_SHARED_BYTES], NULL, 10),
    };
    GError *error = NULL;

    dim3_parse(columns[COLUMN_GRID], &options.grid, NULL);
    dim3_parse(columns[COLUMN_BLOCK], &options.block, NULL);
    dim3_parse(columns[COLUMN_CLUSTER], &options.cluster, NULL);

    Source *source = source_open(&options, &error);

    if (source == NULL)
        g_error("%s", error->message);
    return source;
}

/* The roofline is the larger of the arithmetic floor and the model's DRAM bytes at the GPU's rated bandwidth.
 */
static void
predict(Scored *scored, const char *cubin, bool with_ablations)
{
    const Gpu *gpu = gpu_find("h100", NULL);
    g_autoptr(Source) source = open_launch(scored->columns, cubin, gpu);
    g_autoptr(Profile) profile = source_profile(source, &(ProfileOptions){ .with_global = true }, NULL);
    g_autoptr(GHashTable) times = profile_times(source, profile, NULL);
    const KernelProfile *kernel = profile->kernels->pdata[0];
    const TimePrediction *time = require_time(times, kernel);
    Floors floors;

    kernel_floors(kernel, gpu, &floors);
    scored->predicted_us[BY_MODEL] = time->as_is.us;
    scored->predicted_us[BY_LARGEST_FLOOR] = cycles_to_microseconds(gpu, floors.cycles[floors.largest]);
    scored->predicted_us[BY_ROOFLINE] = fmax(cycles_to_microseconds(gpu, floors.cycles[FLOOR_ARITHMETIC]),
                                             time->dram_bytes / gpu->memory_gb_per_s / 1e3);
    scored->without_conflicts_us = time->without_conflicts.us;
    scored->bound = time->as_is.bound;
    scored->conflicts = kernel->total.conflicts;
    scored->load_sectors = kernel->global->loads.sectors;
    scored->store_sectors = kernel->global->stores.sectors;
    for (ModelPart part = 0; with_ablations && part < N_MODEL_PARTS; part++) {
        g_autoptr(GHashTable) without =
            profile_times(source, profile, &(TimeOptions){ .left_out = 1U << part });

        scored->predicted_us[FIRST_ABLATION + part] = require_time(without, kernel)->as_is.us;
    }
}

static void
predict_file(const char *path, const char *cubin, bool with_ablations)
{
    g_autofree char *text = read_file(path, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);

    for (char **line = lines; *line != NULL; line++) {
        if (**line == '#')
            continue;

        Scored scored = { .columns = g_strsplit(*line, "\t", -1) };

        scored.measured_us = g_ascii_strtod(scored.columns[COLUMN_TIME], NULL);
        predict(&scored, cubin, with_ablations);
        g_array_append_val(kernels, scored);
    }
}

static const Scored *
kernel_at(guint index)
{
    return &g_array_index(kernels, Scored, index);
}

static bool
are_related(guint a, guint b)
{
    return g_str_equal(kernel_at(a)->columns[COLUMN_FAMILY], kernel_at(b)->columns[COLUMN_FAMILY]);
}

static int
compare_doubles(gconstpointer a, gconstpointer b)
{
    return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

static void
add_error(GArray *errors, double predicted, double measured)
{
    g_array_append_val(errors, (double){ 100 * fabs(predicted / measured - 1) });
}

static Errors
summarise(GArray *errors)
{
    g_array_sort(errors, compare_doubles);

    const double *sorted = (const double *) errors->data;

    return (Errors){ errors->len, (sorted[(errors->len - 1) / 2] + sorted[errors->len / 2]) / 2,
                     sorted[errors->len - 1] };
}

/* A speed-up is that of one layout over another, for every pair in a family. */
static Score
score(Predictor by, guint first, guint end)
{
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(double));
    g_autoptr(GArray) speed_ups = g_array_new(FALSE, FALSE, sizeof(double));
    Score result = { 0 };

    for (guint i = first; i < end; i++) {
        add_error(times, kernel_at(i)->predicted_us[by], kernel_at(i)->measured_us);
        for (guint k = i + 1; k < end && are_related(i, k); k++) {
            bool is_faster = kernel_at(k)->measured_us < kernel_at(i)->measured_us;
            const Scored *slow = kernel_at(is_faster ? i : k), *fast = kernel_at(is_faster ? k : i);
            double measured = slow->measured_us / fast->measured_us;
            double predicted = slow->predicted_us[by] / fast->predicted_us[by];

            add_error(speed_ups, predicted, measured);
            result.n_pairs += measured > CLEAR_GAP;
            result.n_wrong_orders += measured > CLEAR_GAP && predicted < LEAST_GAP;
        }
    }
    result.time = summarise(times);
    result.speed_up = summarise(speed_ups);
    return result;
}

/* The time without conflicts, against that of a layout of the same family that has none. */
static Errors
score_without_conflicts(void)
{
    g_autoptr(GArray) errors = g_array_new(FALSE, FALSE, sizeof(double));

    for (guint i = 0; i < kernels->len; i++) {
        guint clean = 0;

        while (clean < kernels->len && !(are_related(i, clean) && kernel_at(clean)->conflicts == 0))
            clean++;
        if (kernel_at(i)->conflicts > 0 && clean < kernels->len)
            add_error(errors, kernel_at(i)->without_conflicts_us, kernel_at(clean)->measured_us);
    }
    return summarise(errors);
}

static void
print_score(const char *prefix, const char *name, Score result)
{
    printf("| %s%s | %.1f%% | %.0f%% | %.1f%% | %.0f%% | %u of %u |\n", prefix, name, result.time.median,
           result.time.worst, result.speed_up.median, result.speed_up.worst, result.n_wrong_orders,
           result.n_pairs);
}

static void
print_tables(guint n_own)
{
    Errors without_conflicts = score_without_conflicts();

    for (guint i = 0; i < kernels->len; i++) {
        const Scored *kernel = kernel_at(i);

        printf("| `%s` | %.1f | %.1f | %+.0f%% | %s |\n", kernel->columns[COLUMN_KERNEL], kernel->measured_us,
               kernel->predicted_us[BY_MODEL],
               100 * (kernel->predicted_us[BY_MODEL] / kernel->measured_us - 1), bound_name(kernel->bound));
    }
    printf("\n%u kernels, %u pairs\n", kernels->len, score(BY_MODEL, 0, kernels->len).speed_up.n);
    print_score("", "The model", score(BY_MODEL, 0, kernels->len));
    if (n_own < kernels->len) {
        print_score("", "Our kernels", score(BY_MODEL, 0, n_own));
        print_score("", "The others", score(BY_MODEL, n_own, kernels->len));
    }
    print_score("", "The largest floor", score(BY_LARGEST_FLOOR, 0, kernels->len));
    print_score("", "A roofline", score(BY_ROOFLINE, 0, kernels->len));
    for (ModelPart part = 0; part < N_MODEL_PARTS; part++)
        print_score("Without ", model_part_name(part), score(FIRST_ABLATION + part, 0, kernels->len));
    printf("The time without conflicts, of %u kernels: %.1f%%, %.0f%%\n", without_conflicts.n,
           without_conflicts.median, without_conflicts.worst);
}

static void
test_sectors_equal_the_counters(G_GNUC_UNUSED void **state)
{
    assert_int_equal(kernels->len, 42);
    for (guint i = 0; i < kernels->len; i++) {
        const Scored *kernel = kernel_at(i);

        if (kernel->load_sectors != strtoull(kernel->columns[COLUMN_LOAD_SECTORS], NULL, 10) ||
            kernel->store_sectors != strtoull(kernel->columns[COLUMN_STORE_SECTORS], NULL, 10))
            fail_msg("%s: %" G_GUINT64_FORMAT " sectors loaded and %" G_GUINT64_FORMAT " stored",
                     kernel->columns[COLUMN_KERNEL], kernel->load_sectors, kernel->store_sectors);
    }
}

static void
test_times_are_within_the_stated_error(G_GNUC_UNUSED void **state)
{
    Score model = score(BY_MODEL, 0, kernels->len);

    assert_in_range(lround(model.time.median), 0, TIME_MEDIAN_ERROR_PERCENT + SLACK_PERCENT);
    assert_in_range(lround(model.time.worst), 0,
                    MIN(KNOWN_WORST_ERROR_PERCENT, TIME_WORST_ERROR_PERCENT) + SLACK_PERCENT);
    assert_in_range(lround(model.speed_up.median), 0, 10);
    assert_in_range(model.n_wrong_orders, 0, KNOWN_WRONG_ORDERS);
    assert_in_range(lround(score_without_conflicts().median), 0, 10);
}

static void
test_no_kernel_beats_its_floor(G_GNUC_UNUSED void **state)
{
    for (guint i = 0; i < kernels->len; i++)
        if (kernel_at(i)->predicted_us[BY_LARGEST_FLOOR] > kernel_at(i)->measured_us)
            fail_msg("%s", kernel_at(i)->columns[COLUMN_KERNEL]);
}

static void
scored_clear(void *scored)
{
    g_strfreev(((Scored *) scored)->columns);
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sectors_equal_the_counters),
        cmocka_unit_test(test_times_are_within_the_stated_error),
        cmocka_unit_test(test_no_kernel_beats_its_floor),
    };
    g_autoptr(GArray) all = kernels = g_array_new(FALSE, FALSE, sizeof(Scored));
    bool prints_tables = argc > 2;

    g_array_set_clear_func(all, scored_clear);
    predict_file(SCORED_PATH, argv[1], prints_tables);
    if (!prints_tables)
        return cmocka_run_group_tests(tests, NULL, NULL);

    guint n_own = kernels->len;

    if (argc > 3)
        predict_file(argv[3], argv[1], true);
    print_tables(n_own);
    return 0;
}
