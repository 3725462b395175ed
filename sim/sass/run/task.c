#include "sass/run/task.h"

enum {
    STEPS_PER_RUN = 256,   /* what starting a block costs */
    OFFSETS_PER_STEP = 16, /* of a list's tables */
};

uint64_t
task_volume(const Task *task)
{
    return task->list ? task->list->len : box_volume(&task->box);
}

static BlockBox
first_block(const Task *task)
{
    const IndexRange *ranges = task->box.ranges;

    return box_of_block(task->list ? g_array_index(task->list, BlockIndex, 0)
                                   : (BlockIndex){ { ranges[0].first, ranges[1].first, ranges[2].first } });
}

Task
task_first_block(const Task *task)
{
    return (Task){ first_block(task), NULL, task->repeats * task_volume(task) };
}

void
task_clear(Task *task)
{
    g_clear_pointer(&task->list, g_array_unref);
}

void
tasks_free(GArray *tasks)
{
    for (guint i = 0; i < tasks->len; i++)
        task_clear(&g_array_index(tasks, Task, i));
    g_array_unref(tasks);
}

void
tasks_add_rest(GArray *tasks, Task whole, const BlockBox *done)
{
    for (unsigned axis = N_BLOCK_AXES; axis-- > 0;) {
        Task rest = whole;

        rest.box.ranges[axis].first += done->ranges[axis].count;
        rest.box.ranges[axis].count -= done->ranges[axis].count;
        if (rest.box.ranges[axis].count > 0)
            g_array_append_val(tasks, rest);
        whole.box.ranges[axis].count = done->ranges[axis].count;
    }
}

/* Shrinks the box to as many blocks as a list may hold, and lists them. */
static GArray *
list_blocks(BlockBox *box)
{
    IndexRange *ranges = box->ranges;
    uint32_t room = MAX_LISTED_BLOCKS;

    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        ranges[axis].count = MIN(ranges[axis].count, room);
        room /= ranges[axis].count;
    }

    GArray *list = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(BlockIndex)), box_volume(box));
    BlockIndex *next = (BlockIndex *) list->data;

    for (uint32_t z = 0; z < ranges[2].count; z++)
        for (uint32_t y = 0; y < ranges[1].count; y++)
            for (uint32_t x = 0; x < ranges[0].count; x++)
                *next++ = (BlockIndex){ { ranges[0].first + x, ranges[1].first + y, ranges[2].first + z } };
    return list;
}

/* Runs the set, whose ranges are the box's, and shrinks both. */
static gboolean
run_set(Cluster *cluster, BlockSet *set, BlockBox *box, uint64_t repeats, TaskEffort *effort, GError **error)
{
    memcpy(set->ranges, box->ranges, sizeof set->ranges);
    if (!cluster_run(cluster, set, error))
        return FALSE;
    memcpy(box->ranges, set->ranges, sizeof box->ranges);
    effort->cost =
        counts_commit(cluster->counts, set, cluster->ignores_requests || set->wants_list ? 0 : repeats);
    *(set->wants_list ? &effort->overhead : &effort->steps) += cluster->n_steps;
    effort->overhead += STEPS_PER_RUN + (set->list ? block_list_work(set->list) / OFFSETS_PER_STEP : 0);
    return TRUE;
}

static gboolean
run_list(Task *task, Cluster *cluster, GArray *rest, TaskEffort *effort, GError **error)
{
    g_autoptr(GPtrArray) split_off = g_ptr_array_new();
    g_autoptr(BlockList) list = block_list_new(task->list, split_off);
    BlockBox first = first_block(task);
    gboolean done = run_set(cluster, &(BlockSet){ .list = list }, &first, task->repeats, effort, error);

    /* Tasks are taken from the end. */
    for (guint i = split_off->len; i-- > 0;) {
        Task other = { .list = split_off->pdata[i], .repeats = task->repeats };

        other.box = first_block(&other);
        if (other.list->len == 1)
            task_clear(&other);
        g_array_append_val(rest, other);
    }
    return done;
}

gboolean
task_run(Task *task, Cluster *cluster, bool alone, GArray *rest, TaskEffort *effort, GError **error)
{
    *effort = (TaskEffort){ .steps = 0 };
    if (task->list)
        return run_list(task, cluster, rest, effort, error);

    BlockSet set = { .may_become_list = true };
    BlockBox box = alone ? first_block(task) : task->box;

    if (!run_set(cluster, &set, &box, task->repeats, effort, error))
        return FALSE;

    GArray *list = NULL;

    /* What cut the box may be a step of the very division that a list can follow. */
    if (set.wants_list) {
        box = task->box;
        list = list_blocks(&box);
    }
    tasks_add_rest(rest, *task, &box);
    task->box = box;
    task->list = list;
    return !list || run_list(task, cluster, rest, effort, error);
}

void
task_add_priced_boxes(const Task *task, uint64_t cycles_each, GArray *boxes)
{
    if (!task->list) {
        g_array_append_val(boxes, ((PricedBox){ task->box, cycles_each }));
        return;
    }

    const BlockIndex *blocks = (const BlockIndex *) task->list->data;

    for (guint i = 0; i < task->list->len; i++) {
        bool follows = i > 0 && blocks[i].along[0] == blocks[i - 1].along[0] + 1 &&
                       blocks[i].along[1] == blocks[i - 1].along[1] &&
                       blocks[i].along[2] == blocks[i - 1].along[2];

        if (follows)
            g_array_index(boxes, PricedBox, boxes->len - 1).box.ranges[0].count++;
        else
            g_array_append_val(boxes, ((PricedBox){ box_of_block(blocks[i]), cycles_each }));
    }
}
