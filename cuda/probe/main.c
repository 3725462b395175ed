/* banksim-probe: measures single requests on a GPU. It knows nothing of the model. See protocol.h. */
#include "cupti_library.h"
#include "model/error.h"
#include "protocol.h"
#include "replay.h"

#include <stdio.h>
#include <string.h>

/* The requests of one recipe that this GPU can replay. */
typedef struct {
    const Recipe *recipe;
    const Counting *counting; /* NULL for a shuffle, which is no memory access */
    GArray *placed;           /* DeviceRequest */
    GArray *indices;          /* their places in the file */
} Group;

static void
group_free(void *data)
{
    Group *group = data;

    g_array_unref(group->placed);
    g_array_unref(group->indices);
    g_free(group);
}

static Group *
group_for(GPtrArray *groups, const Recipe *recipe, const Op *op)
{
    for (unsigned i = 0; i < groups->len; i++)
        if (((Group *) groups->pdata[i])->recipe == recipe)
            return groups->pdata[i];

    Group *group = g_new0(Group, 1);
    group->recipe = recipe;
    group->counting = op_is_copy(op) ? &copy_counting : op->kind != OP_SHUFFLE ? &access_counting : NULL;
    group->placed = g_array_new(FALSE, FALSE, sizeof(DeviceRequest));
    group->indices = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_ptr_array_add(groups, group);
    return group;
}

static GPtrArray *
group_requests(const Driver *driver, const ProbeRequest *requests, unsigned n_requests)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);
    const Recipe *recipe = NULL;

    for (unsigned i = 0; i < n_requests; i++) {
        const Op *op = &requests[i].op;
        DeviceRequest placed;

        if (i == 0 || strcmp(op->mnemonic, requests[i - 1].op.mnemonic) != 0)
            recipe = recipe_for(op);

        const char *obstacle = op->first_sm > driver->sm ? "this GPU lacks the instruction"
                               : recipe == NULL          ? "no PTX compiles to this instruction alone"
                                                : replay_place(driver, op, &requests[i].lanes, &placed);
        if (obstacle != NULL) {
            printf("skipped\t%u\t%s\n", i, obstacle);
            continue;
        }
        Group *group = group_for(groups, recipe, op);
        g_array_append_val(group->placed, placed);
        g_array_append_val(group->indices, i);
    }
    return groups;
}

static void
print_figure(bool was_taken, double figure)
{
    if (was_taken)
        printf("\t%.2f", figure);
    else
        printf("\t-");
}

static void
print_results(const Group *group, const Measurement *results)
{
    for (unsigned i = 0; i < group->indices->len; i++) {
        printf("measured\t%u", g_array_index(group->indices, unsigned, i));
        print_figure(results[i].has_wavefronts, results[i].wavefronts);
        print_figure(results[i].has_conflicts, results[i].conflicts);
        print_figure(results[i].has_cycles, results[i].cycles);
        printf("\n");
    }
    fflush(stdout);
}

/* `counters` is NULL to time alone. */
static gboolean
measure_group(const Driver *driver, Counters *counters, const Group *group, GError **error)
{
    g_autofree char *ptx = replay_kernel_ptx(group->recipe, driver->sm);
    g_autoptr(Replay) replay = replay_new(driver, ptx, group->placed, error);
    g_autofree Measurement *results = g_new0(Measurement, group->placed->len);

    if (replay == NULL || !replay_time(replay, results, error) ||
        (counters != NULL && !replay_count(replay, group->counting, counters, results, error))) {
        g_prefix_error(error, "replaying %s: ", group->recipe->mnemonic);
        return FALSE;
    }
    print_results(group, results);
    return TRUE;
}

/* CUPTI holds one set of metrics at a time, so the groups go in one pass for each. */
static gboolean
measure_pass(const Driver *driver, const GPtrArray *groups, const Counting *counting, bool wants_counters,
             GError **error)
{
    g_autoptr(Counters) counters = NULL;
    g_autoptr(GError) refusal = NULL;

    for (unsigned i = 0; i < groups->len; i++) {
        const Group *group = groups->pdata[i];

        if (group->counting != counting)
            continue;
        if (wants_counters && counters == NULL && refusal == NULL)
            counters = counters_open(driver->context, driver->device, counting->metrics, LAUNCHES_PER_COUNT,
                                     &refusal);
        if (!measure_group(driver, counters, group, error))
            return FALSE;
    }
    if (refusal != NULL)
        printf("refused\t%s\n", refusal->message);
    return TRUE;
}

static gboolean
require_cupti(GError **error)
{
    g_autoptr(GError) absence = NULL;

    return cupti_load(&absence) != NULL ||
           fail_missing(error, "%s. --timing-only needs no CUPTI", absence->message);
}

static gboolean
measure(Driver *driver, const char *path, bool wants_counters, GError **error)
{
    g_autofree char *bytes = NULL;
    size_t size;

    if (!g_file_get_contents(path, &bytes, &size, error) || (wants_counters && !require_cupti(error)) ||
        !driver_enter(driver, error))
        return FALSE;

    g_autoptr(GPtrArray) groups = group_requests(driver, (ProbeRequest *) bytes, size / sizeof(ProbeRequest));
    return measure_pass(driver, groups, NULL, false, error) &&
           measure_pass(driver, groups, &access_counting, wants_counters, error) &&
           measure_pass(driver, groups, &copy_counting, wants_counters, error);
}

int
main(int argc, char **argv)
{
    bool describes = argc == 2 && strcmp(argv[1], "describe") == 0;
    bool counts = argc == 3 && strcmp(argv[1], "count") == 0;
    g_autoptr(GError) error = NULL;
    Driver driver = { 0 };

    if (!describes && !counts && (argc != 3 || strcmp(argv[1], "time") != 0)) {
        fputs("This program is a part of banksim. Run: banksim validate --help\n", stderr);
        return 2;
    }
    if (driver_open(&driver, &error)) {
        printf("gpu\t%s\t%u\t%u\t%d\n", driver.name, driver.sm, driver.shared_bytes, driver.cuda_version);
        if (describes || measure(&driver, argv[2], counts, &error))
            return 0;
    }
    printf("failed\t%s\n", error->message);
    return 3;
}
