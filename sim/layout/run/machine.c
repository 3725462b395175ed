#include "layout/run/machine.h"

#include "trace/thread_order.h"

#include <string.h>

enum {
    /* The first runs are often those of edges, so a forecast from few must rest on much work. */
    MANY_RUNS = 32,
    WORK_SHARE_OF_MANY_RUNS = 64,
    FEW_RUNS = 4,
    WORK_SHARE_OF_FEW_RUNS = 8,
    WORK_BEFORE_FORECAST = 1 << 20,
    WORK_PER_RUN = 256, /* what starting a box of blocks counts as */
};

Machine *
machine_new(const ParsedLayout *program, RequestRecorder *recorder)
{
    Machine *m = g_new0(Machine, 1);
    uint64_t max_steps = program->unit->options->max_steps;

    m->program = program;
    m->unit = program->unit;
    m->recorder = recorder;
    m->cancel = cancel_current();
    m->storage = g_new0(Storage, program->variables->len + 1);
    m->states = g_new0(NodeState, program->n_nodes);
    m->block_weight = 1;
    m->max_work = max_steps != 0 ? MIN(max_steps, MAX_WORK) : MAX_WORK;
    m->limit.work = m->max_work;
    m->has_forecast = recorder == NULL || max_steps != 0 || program->unit->options->no_shortcuts;
    m->seed = program->unit->options->seed;
    domain_init(&m->domain);
    return m;
}

void
machine_free(Machine *m)
{
    for (unsigned i = 0; i < m->program->variables->len; i++)
        free_local(m, m->program->variables->pdata[i]);
    domain_clear(&m->domain);
    g_clear_pointer(&m->fits, g_hash_table_unref);
    g_slist_free(m->wgmma_nodes);
    g_free(m->storage);
    g_free(m->states);
    g_free(m);
}

/* What the thread finds in `tid`. */
static unsigned
thread_number(const Machine *m, unsigned thread)
{
    return thread_in_column_order(thread, dim3_volume(m->program->block), m->unit->options->thread_columns);
}

static unsigned
thread_index(const Machine *m, unsigned place, unsigned axis)
{
    Dim3 block = m->program->block;
    unsigned thread = thread_number(m, place);

    if (axis == 0)
        return thread % block.x;
    return axis == 1 ? thread / block.x % block.y : thread / (block.x * block.y);
}

static char *
describe_thread(const Machine *m, unsigned lane)
{
    const ParsedLayout *program = m->program;
    const IndexRange *ranges = m->domain.ranges;
    unsigned thread = m->warp * WARP_LANES + lane;
    GString *text = g_string_new(NULL);

    if (m->recorder != NULL)
        g_string_append_printf(text, "thread %u", thread);
    if (m->recorder != NULL && program->block.x != dim3_volume(program->block))
        g_string_append_printf(text, " (threadIdx %u, %u, %u)", thread_index(m, thread, 0),
                               thread_index(m, thread, 1), thread_index(m, thread, 2));
    if (m->recorder != NULL && dim3_volume(program->grid) > 1)
        g_string_append_printf(text, " of block (%u, %u, %u)", ranges[0].first, ranges[1].first,
                               ranges[2].first);
    return g_string_free(g_string_append(text, text->len > 0 ? ": " : ""), FALSE);
}

void
machine_fail(Machine *m, const Node *at, uint32_t lanes, const char *format, ...)
{
    g_autofree char *thread = describe_thread(m, lanes != 0 ? first_lane(lanes) : 0);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    unit_fail(m->unit, at->token, "%s%s", thread, message);
    m->active = 0;
}

static void
refuse_work(Machine *m)
{
    if (m->outer_loop != NULL)
        machine_fail(m, m->outer_loop, m->active,
                     "this loop never ends, or takes the layout past its limit of %" G_GUINT64_FORMAT
                     " operations",
                     m->max_work);
    else
        unit_fail(m->unit, NULL, "the layout takes more than its limit of %" G_GUINT64_FORMAT " operations",
                  m->max_work);
}

bool
machine_goes_on(Machine *m)
{
    if (m->work > WORK_BEFORE_FORECAST && !m->has_forecast && !unit_failed(m->unit)) {
        m->has_forecast = true;
        refuse_if_forecast_passes_limit(m);
    }
    if (m->work > m->max_work)
        refuse_work(m);
    else if (m->work > m->limit.work)
        machine_fail(m, m->limit.loop, m->active,
                     "this loop never ends, or takes too many steps: it has run %" G_GUINT64_FORMAT
                     " operations with no end in sight",
                     MAX_UNCOUNTED_LOOP_WORK);
    else if (is_cancelled(m->cancel))
        unit_fail(m->unit, NULL, "cancelled");
    if (unit_failed(m->unit))
        m->active = 0;
    return !unit_failed(m->unit);
}

bool
machine_forecasts_excess(const Machine *m, Progress progress)
{
    unsigned share = progress.n_runs >= MANY_RUNS ? WORK_SHARE_OF_MANY_RUNS : WORK_SHARE_OF_FEW_RUNS;

    return progress.n_runs >= FEW_RUNS && progress.work > m->max_work / share &&
           (double) progress.work / (double) progress.n_covered * (double) progress.n_all >
               (double) m->max_work;
}

static void
find_thread_indices(Machine *m)
{
    for (unsigned axis = 0; axis < N_BLOCK_AXES; axis++) {
        WarpValue *index = &m->thread_indices[axis];

        value_set(index, thread_index(m, m->warp * WARP_LANES, axis));
        for (unsigned lane = 1; lane < WARP_LANES && dim3_along(m->program->block, axis) > 1; lane++) {
            index->lane[lane] = thread_index(m, m->warp * WARP_LANES + lane, axis);
            index->is_uniform &= index->lane[lane] == index->lane[0];
        }
    }
    m->has_thread_indices = true;
}

static void
evaluate_thread_name(Machine *m, const Node *node, WarpValue *result)
{
    unsigned axis = node->thread.axis, first_thread = m->warp * WARP_LANES;

    switch (node->thread.name) {
    case NAME_BLOCK_INDEX:
        value_set(result, m->domain.ranges[axis].first);
        motion_set(&m->domain, &result->motion, axis, m->domain.ranges[axis].stride);
        return;
    case NAME_BLOCK_SIZE:
    case NAME_GRID_SIZE:
        value_set(
            result,
            dim3_along(node->thread.name == NAME_BLOCK_SIZE ? m->program->block : m->program->grid, axis));
        return;
    case NAME_THREAD_INDEX:
        if (!m->has_thread_indices)
            find_thread_indices(m);
        value_copy(result, &m->thread_indices[axis]);
        return;
    case NAME_WARP:
        if (m->unit->options->thread_columns == 0) {
            value_set(result, m->warp);
            return;
        }
        G_GNUC_FALLTHROUGH;
    case NAME_TID:
    case NAME_LANE:
        value_set(result, 0);
        result->is_uniform = false;
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            unsigned thread = thread_number(m, first_thread + lane);

            result->lane[lane] = node->thread.name == NAME_TID    ? thread
                                 : node->thread.name == NAME_LANE ? thread % WARP_LANES
                                                                  : thread / WARP_LANES;
        }
    }
}

static int64_t
address_of_variable(const Variable *variable)
{
    return make_pointer(variable->region, variable->shared != NULL ? variable->shared->record.base_bytes : 0);
}

static void
run_statement(Machine *m, const Node *node, WarpValue *scratch)
{
    switch (node->kind) {
    case NODE_DECLARE:
        declare_local(m, node->variable);
        break;
    case NODE_INVALIDATE:
        invalidate_local(m, node->variable, m->active, node);
        break;
    case NODE_LOOP:
        run_loop(m, node);
        break;
    case NODE_SWITCH:
        run_switch(m, node);
        break;
    case NODE_CALL:
        run_call(m, node);
        break;
    case NODE_JUMP:
        run_jump(m, node);
        break;
    default:
        for (unsigned i = 0; i < node->n_children; i++)
            evaluate(m, node->children[i], scratch);
    }
    value_set_unknown(scratch, node);
}

void
evaluate(Machine *m, const Node *node, WarpValue *result)
{
    if (node->idle || m->active == 0 || unit_failed(m->unit)) {
        value_set_unknown(result, node);
        return;
    }
    if (++m->work > m->limit.work)
        machine_goes_on(m);
    switch (node->kind) {
    case NODE_CONSTANT:
        value_set(result, node->constant);
        break;
    case NODE_THREAD_NAME:
        evaluate_thread_name(m, node, result);
        break;
    case NODE_ADDRESS:
        value_set(result, address_of_variable(node->variable));
        break;
    case NODE_OFFSET:
        evaluate_offset(m, node, result);
        break;
    case NODE_LOAD:
        evaluate_load(m, node, result);
        break;
    case NODE_STORE:
        evaluate_store(m, node, result);
        break;
    case NODE_UPDATE:
        evaluate_update(m, node, result);
        break;
    case NODE_OLD:
        value_copy(result, m->old);
        break;
    case NODE_ACCESS:
        evaluate_access(m, node, result);
        break;
    case NODE_SHUFFLE:
        evaluate_shuffle(m, node, result);
        break;
    case NODE_CONVERT:
        evaluate_conversion(m, node, result);
        break;
    case NODE_BINARY:
        evaluate_binary(m, node, result);
        break;
    case NODE_FUNCTION:
        evaluate_function(m, node, result);
        break;
    case NODE_SELECT:
        evaluate_select(m, node, result);
        break;
    case NODE_SEQUENCE:
        for (unsigned i = 0; i < node->n_children; i++)
            evaluate(m, node->children[i], result);
        break;
    default:
        run_statement(m, node, result);
    }
}

void
machine_run_warp(Machine *m)
{
    unsigned n_lanes = MIN(dim3_volume(m->program->block) - (uint64_t) m->warp * WARP_LANES, WARP_LANES);
    WarpValue scratch;

    m->warp_number++;
    m->active = UINT32_MAX >> (WARP_LANES - n_lanes);
    m->jumps = (JumpState){ 0 };
    m->in_random_branch = m->after_random_jump = false;
    m->has_thread_indices = false;
    evaluate(m, m->program->body, &scratch);
}

void
machine_run_blocks(Machine *m, BlockBox *box)
{
    unsigned n_threads = dim3_volume(m->program->block);

    memcpy(m->domain.ranges, box->ranges, sizeof box->ranges);
    if (m->unit->options->no_shortcuts)
        domain_pin(&m->domain, UINT_MAX);
    uint64_t began = m->work += WORK_PER_RUN, n_warps = (n_threads + WARP_LANES - 1) / WARP_LANES;

    for (m->warp = 0; m->warp < n_warps && machine_goes_on(m); m->warp++) {
        if (machine_forecasts_excess(m, (Progress){ m->work - began, m->warp, m->warp, n_warps }))
            refuse_work(m);
        machine_run_warp(m);
    }
    check_warpgroups(m);
    memcpy(box->ranges, m->domain.ranges, sizeof box->ranges);
}

bool
machine_evaluate_constant(const ParsedLayout *program, const Node *node, int64_t *value)
{
    g_autoptr(Machine) m = machine_new(program, NULL);
    WarpValue result = { 0 };

    /* Setting up costs work too, and all constants share one limit. */
    m->work = m->unit->constant_work + program->n_nodes / WARP_LANES + program->variables->len;
    m->limit.work = m->max_work /= WARP_LANES;
    m->active = 1;
    evaluate(m, node, &result);
    m->unit->constant_work = m->work;
    *value = result.lane[0];
    return machine_goes_on(m) && !lane_is_in(result.unknown, 0);
}
