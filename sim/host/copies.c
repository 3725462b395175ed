/* Copies and fills. The program moves the bytes itself where one side is memory that only it can reach. */
#include "host/private.h"

enum {
    MAX_COPY_ROWS = 1 << 30,
    COPIED_BYTES_PER_STEP = 64,
};

/* Rows in the program's own memory are its own business. */
static bool
rows_are_valid(const DeviceMemory *memory, const HostCopy *copy, const HostRows *rows)
{
    uint64_t rows_bytes, slices_bytes, size_bytes;

    return !device_spans(memory, rows->address) ||
           (g_uint64_checked_mul(&rows_bytes, copy->n_rows - 1, rows->row_pitch_bytes) &&
            g_uint64_checked_mul(&slices_bytes, copy->n_slices - 1, rows->slice_pitch_bytes) &&
            g_uint64_checked_add(&size_bytes, rows_bytes, slices_bytes) &&
            g_uint64_checked_add(&size_bytes, size_bytes, copy->row_bytes) &&
            device_find(memory, rows->address, size_bytes) != NULL);
}

static bool
copy_is_valid(const DeviceMemory *memory, const HostCopy *copy)
{
    uint64_t n_rows;

    return g_uint64_checked_mul(&n_rows, copy->n_rows, copy->n_slices) && n_rows > 0 &&
           n_rows <= MAX_COPY_ROWS && rows_are_valid(memory, copy, &copy->to) &&
           rows_are_valid(memory, copy, &copy->from) &&
           (copy->fill_bytes == 0 ||
            (device_spans(memory, copy->to.address) && copy->fill_bytes <= sizeof copy->fill &&
             copy->row_bytes % copy->fill_bytes == 0));
}

/* NULL for the program's own memory. */
static Allocation *
allocation_of(const HostRun *run, const HostCopy *copy, const HostRows *rows)
{
    return device_spans(run->memory, rows->address) ? device_find(run->memory, rows->address, copy->row_bytes)
                                                    : NULL;
}

static void
fill_row(const HostCopy *copy, uint8_t *row)
{
    if (copy->fill_bytes == 1)
        memset(row, (int) copy->fill, copy->row_bytes);
    for (size_t at = 0; copy->fill_bytes > 1 && at < copy->row_bytes; at += copy->fill_bytes)
        memcpy(row + at, &copy->fill, copy->fill_bytes);
}

/* Once the program has seen results that were not computed, any data of its own may rest on them. */
static void
mark_late_copy(DeviceMemory *memory, Allocation *target, uint64_t address, uint64_t size_bytes)
{
    bool lacks_other_results =
        target->lacks_results && !target->holds_late_copy && size_bytes < target->size_bytes;

    device_mark(memory, address, size_bytes, false);
    target->holds_late_copy = !lacks_other_results;
}

static void
copy_row(HostRun *run, const HostCopy *copy, uint64_t to, uint64_t from)
{
    DeviceMemory *memory = run->memory;
    Allocation *target = allocation_of(run, copy, &copy->to), *source = allocation_of(run, copy, &copy->from);

    if (source != NULL && source->lacks_results && (target == NULL || target->host_has_access) &&
        !run->read_uncomputed)
        run->read_uncomputed = !device_is_known(memory, from, copy->row_bytes);
    if (target == NULL)
        return;
    if (source != NULL && !source->host_has_access)
        device_copy_marks(memory, to, from, copy->row_bytes);
    else if (copy->fill_bytes > 0 || !run->read_uncomputed)
        device_mark(memory, to, copy->row_bytes, true);
    else
        mark_late_copy(memory, target, to, copy->row_bytes);
    if (copy->fill_bytes > 0)
        fill_row(copy, device_bytes(memory, to));
    else if (source != NULL)
        memmove(device_bytes(memory, to), device_bytes(memory, from), copy->row_bytes);
}

static void
copy_rows(HostRun *run, const HostCopy *copy)
{
    for (uint64_t slice = 0; slice < copy->n_slices; slice++) {
        for (uint64_t row = 0; row < copy->n_rows; row++)
            copy_row(run, copy, host_row_address(&copy->to, row, slice),
                     host_row_address(&copy->from, row, slice));
    }
}

static gboolean
execute_copy(HostRun *run, Command *command, Execution *execution, G_GNUC_UNUSED GError **error)
{
    const HostCopy *copy = &command->message.copy;

    copy_rows(run, copy);
    command->work = copy->row_bytes * copy->n_rows * copy->n_slices / COPIED_BYTES_PER_STEP;
    execution->is_idempotent = allocation_of(run, copy, &copy->to) != allocation_of(run, copy, &copy->from);
    return TRUE;
}

gboolean
answer_copy(HostRun *run, Exchange *exchange, GError **error)
{
    const HostCopy copy = exchange->message.copy;

    if (!copy_is_valid(run->memory, &copy)) {
        exchange->status = HOST_INVALID_VALUE;
        return TRUE;
    }

    const Allocation *target = allocation_of(run, &copy, &copy.to),
                     *source = allocation_of(run, &copy, &copy.from);
    bool moves_bytes = target != NULL && (source != NULL || copy.fill_bytes > 0);
    bool is_hidden = moves_bytes && !target->host_has_access && (source == NULL || !source->host_has_access);

    if (is_hidden ? !run_command(run, command_of(run, exchange, sizeof copy, execute_copy),
                                 &(Execution){ .printed = exchange->answer_text }, error)
                  : !catch_up(run, error))
        return FALSE;
    if (!is_hidden)
        copy_rows(run, &copy);
    exchange->message.copy.n_slices = moves_bytes ? 0 : copy.n_slices;
    return TRUE;
}
