/* Writes the trace of each launch to the run's file, from which replay.c plays it. */
#include "host/private.h"

#include "trace/format/formats.h"

Recording *
recording_begin(HostRun *run)
{
    Recording *recording = g_new(Recording, 1);

    *recording = (Recording){ .file = run->traces,
                              .start_bytes = ftello(run->traces),
                              .writer = trace_writer_new(TRACE_BINARY, run->traces) };
    recording->stream = stream_new(&recording->writer->sink, run->arch);
    stream_set_progress(recording->stream, run->options.progress, run->options.progress_data);
    return recording;
}

gboolean
recording_keep(Recording *recording, TraceSpan *trace, GError **error)
{
    if (!stream_finish(recording->stream, error) || !recording->writer->finish(recording->writer, error))
        return FALSE;
    stream_report_progress(recording->stream, 1);
    *trace = (TraceSpan){ recording->start_bytes, ftello(recording->file) - recording->start_bytes };
    recording->is_kept = true;
    return TRUE;
}

void
recording_free(Recording *recording)
{
    stream_free(recording->stream);
    recording->writer->free(recording->writer);
    if (!recording->is_kept)
        fseeko(recording->file, (off_t) recording->start_bytes, SEEK_SET);
    g_free(recording);
}
