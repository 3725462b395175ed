/* Plays a finished run into a stream: its launches, then what the report must say about the program. */
#include "host/private.h"

#include "trace/format/formats.h"

int
host_run_exit_status(const HostRun *run)
{
    return run->exit_status;
}

bool
host_run_was_killed(const HostRun *run)
{
    return run->exit_status > SIGNAL_STATUS_BASE && run->exit_status < SIGNAL_STATUS_BASE + NSIG;
}

bool
host_run_is_computed(const HostRun *run)
{
    return run->n_uncomputed == 0 && run->skipped->len == 0;
}

static void
add_note(GArray *notes, NoteKind kind, char *text)
{
    g_array_append_vals(notes, &(Note){ .kind = kind, .text = text }, 1);
}

static void
note_clear(void *data)
{
    g_free((char *) ((Note *) data)->text);
}

/* A program that fails on results that are all real would fail on a GPU too, and the report is whole. */
static void
note_exit_status(const HostRun *run, GArray *notes)
{
    int status = run->exit_status;

    if (host_run_was_killed(run))
        add_note(notes, NOTE_UNMODELLED,
                 g_strdup_printf("the program was ended by a signal (%s), so later launches are missing",
                                 g_strsignal(status - SIGNAL_STATUS_BASE)));
    else if (status != 0 && !host_run_is_computed(run))
        add_note(notes, NOTE_UNMODELLED,
                 g_strdup_printf("the program exited with status %d, perhaps because results were not "
                                 "computed; later launches may be missing",
                                 status));
    else if (status != 0)
        add_note(notes, NOTE_REMARK, g_strdup_printf("the program exited with status %d", status));
}

static gboolean
add_program_notes(const HostRun *run, Stream *stream, GError **error)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(Note));

    g_array_set_clear_func(notes, note_clear);
    for (guint i = 0; i < run->missing->len; i++)
        add_note(notes, NOTE_UNMODELLED,
                 g_strdup_printf("our runtime lacks %s, so the program got cudaErrorNotSupported",
                                 (char *) run->missing->pdata[i]));
    for (guint i = 0; i < run->refused->len; i++)
        add_note(notes, NOTE_REMARK,
                 g_strdup_printf("a launch of %s failed, as it would on the GPU",
                                 (char *) run->refused->pdata[i]));
    for (guint i = 0; i < run->skipped->len; i++)
        add_note(
            notes, NOTE_REMARK,
            g_strdup_printf(
                "calls into %s were skipped: its kernels are not counted, and its outputs were not computed",
                (char *) run->skipped->pdata[i]));
    for (guint i = 0; i < run->remarks->len; i++)
        add_note(notes, NOTE_REMARK, g_strdup(run->remarks->pdata[i]));
    note_exit_status(run, notes);
    if (notes->len > 0 && !stream_begin_launch(stream, &(Launch){ .name = "(program)" }, error))
        return FALSE;
    for (guint i = 0; i < notes->len; i++) {
        if (!stream_add_note(stream, &g_array_index(notes, Note, i), error))
            return FALSE;
    }
    return TRUE;
}

gboolean
host_run_read(const HostRun *run, Stream *stream, GError **error)
{
    g_autoptr(GMappedFile) traces = g_mapped_file_new_from_fd(fileno(run->traces), FALSE, error);

    if (traces == NULL)
        return FALSE;
    stream_set_arch(stream, run->arch);
    for (guint i = 0; i < run->launches->len; i++) {
        const PricedLaunch *launch = &g_array_index(run->launches, PricedLaunch, i);
        const TraceSpan *span = &launch->trace;
        g_autoptr(Input) input =
            input_new_for_bytes(run->options.compiled.name,
                                g_mapped_file_get_contents(traces) + span->offset_bytes, span->size_bytes);

        if (!binary_trace_read(input, stream, error) ||
            !add_launch_arrays(run, launch->command, stream, error))
            return FALSE;
    }
    return add_program_notes(run, stream, error);
}
