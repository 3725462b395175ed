#include "targets.h"

#include "analysis/profile.h"
#include "array/cute.h"
#include "array/element_type.h"
#include "array/mapping.h"
#include "fix/triton/ttgir.h"
#include "layout/layout.h"
#include "report/baseline_totals.h"
#include "sass/triton/metadata.h"
#include "sass/triton/signature.h"
#include "trace/format/binary_format.h"
#include "trace/format/formats.h"
#include "trace/import/accelsim.h"
#include "trace/import/ncu_export.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SAMPLED_REQUESTS = 8,
    SAMPLED_OFFSETS = 64,
    MAX_LAYOUT_STEPS = 20000,
};

Profile *
fuzz_profile(FuzzReader read, const char *bytes, size_t size, bool sample)
{
    g_autoptr(Input) input = input_new_for_bytes("input", bytes, size);
    g_autoptr(Profiler) profiler =
        profiler_new(&(ProfileOptions){ .max_distinct = sample ? SAMPLED_REQUESTS : 0 });
    g_autoptr(Stream) stream = stream_new(profiler_sink(profiler), NULL);
    g_autoptr(GError) error = NULL;
    bool accepted = read(input, stream, &error) && stream_finish(stream, &error);

    g_assert_true(accepted == (error == NULL));
    return accepted ? profiler_finish(profiler, stream_arch(stream)) : NULL;
}

FuzzFile
fuzz_file_new(const char *bytes, size_t size)
{
    FuzzFile file = { .fd = memfd_create("input", MFD_CLOEXEC) };

    g_snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    g_assert_true(write(file.fd, bytes, size) == (ssize_t) size);
    return file;
}

void
fuzz_file_clear(FuzzFile *file)
{
    close(file->fd);
}

/* NULL when the writer refuses it, as it does a line that escaping makes too long. */
static GBytes *
rewrite(FuzzReader read, const char *bytes, size_t size, TraceFormat format)
{
    char *written = NULL;
    size_t n_written = 0;
    FILE *file = open_memstream(&written, &n_written);
    g_autoptr(Input) input = input_new_for_bytes("input", bytes, size);
    g_autoptr(TraceWriter) writer = trace_writer_new(format, file);
    g_autoptr(Stream) stream = stream_new(&writer->sink, NULL);
    bool done = read(input, stream, NULL) && stream_finish(stream, NULL) && writer->finish(writer, NULL);

    fclose(file);
    g_autoptr(GBytes) trace = g_bytes_new_with_free_func(written, n_written, free, written);
    return done ? g_steal_pointer(&trace) : NULL;
}

/* Whatever is accepted must cost the same after a trip through a trace file, whichever path prices it. */
static bool
read_and_rewrite(FuzzReader read, const char *bytes, size_t size)
{
    g_autoptr(Profile) first = fuzz_profile(read, bytes, size, true);
    TraceFormat format = size % 2 == 0 ? TRACE_TEXT : TRACE_BINARY;
    g_autoptr(GBytes) trace = first != NULL ? rewrite(read, bytes, size, format) : NULL;

    if (trace == NULL)
        return first != NULL;

    g_autoptr(Profile) second = fuzz_profile(format == TRACE_TEXT ? text_trace_read : binary_trace_read,
                                             g_bytes_get_data(trace, NULL), g_bytes_get_size(trace), false);
    g_assert_nonnull(second);
    g_assert_cmpmem(&first->total, sizeof first->total, &second->total, sizeof second->total);
    g_assert_true(first->complete == second->complete);
    return true;
}

static bool
run_trace(const char *bytes, size_t size)
{
    text_trace_recognise(bytes, size);
    return read_and_rewrite(text_trace_read, bytes, size);
}

/* Checksums are mended first, or no change to a chunk would get past them. */
static bool
run_bst(const char *bytes, size_t size)
{
    g_autofree char *mended = g_memdup2(bytes, size);
    ChunkHeader header;

    for (size_t at = sizeof(FileHeader); at + sizeof header <= size;
         at += sizeof header + header.stored_bytes) {
        memcpy(&header, mended + at, sizeof header);
        if (header.stored_bytes > size - at - sizeof header)
            break;
        header.checksum = chunk_checksum(&header, mended + at + sizeof header);
        memcpy(mended + at, &header, sizeof header);
    }

    g_autoptr(Profile) by_batch = fuzz_profile(binary_trace_read, mended, size, false);
    return by_batch != NULL && read_and_rewrite(binary_trace_read, mended, size);
}

static bool
run_accelsim(const char *bytes, size_t size)
{
    accelsim_recognise(bytes, size);
    return read_and_rewrite(accelsim_read, bytes, size);
}

static gboolean
read_layout(Input *input, Stream *stream, LayoutOptions options, GError **error)
{
    g_autofree char *text = input_read_text(input, error);

    options.name = "input";
    options.directory = "tests/fuzz/tables";
    options.max_steps = MAX_LAYOUT_STEPS;
    return text != NULL && layout_read(text, &options, stream, error);
}

static gboolean
read_layout_fast(Input *input, Stream *stream, GError **error)
{
    return read_layout(input, stream, (LayoutOptions){ 0 }, error);
}

static gboolean
read_layout_plainly(Input *input, Stream *stream, GError **error)
{
    return read_layout(input, stream, (LayoutOptions){ .no_shortcuts = true }, error);
}

static gboolean
read_layout_twice(Input *input, Stream *stream, GError **error)
{
    return read_layout(input, stream, (LayoutOptions){ .more_seeds = 1 }, error);
}

static bool
is_sampled(const Profile *profile)
{
    return ((const KernelProfile *) profile->kernels->pdata[0])->launch->sampled;
}

/* The shortcuts over blocks and loop steps must not change a total. They save work, so they do change how
 * many blocks a sample has. */
static bool
run_layout(const char *bytes, size_t size)
{
    /* file("...") stays within its folder. */
    if (size == 0 || g_strstr_len(bytes, size, "\"/") != NULL || g_strstr_len(bytes, size, "../") != NULL)
        return false;

    g_autoptr(Profile) fast = fuzz_profile(read_layout_fast, bytes, size, false);
    g_autoptr(Profile) plain = fast != NULL ? fuzz_profile(read_layout_plainly, bytes, size, false) : NULL;
    g_autoptr(Profile) twice =
        fast != NULL && size % 4 == 0 ? fuzz_profile(read_layout_twice, bytes, size, false) : NULL;

    (void) twice;
    if (plain != NULL && !is_sampled(fast) && !is_sampled(plain))
        g_assert_cmpmem(&fast->total, sizeof fast->total, &plain->total, sizeof plain->total);
    return fast != NULL;
}

static bool
run_table(const char *bytes, size_t size)
{
    g_auto(FuzzFile) file = fuzz_file_new(bytes, size);
    g_autofree char *layout =
        g_strdup_printf("int map[]%s = file(\"%s\"); __shared__ int s[256]; load(s[((int *) map)[0] & 255]);",
                        size % 4 == 3 ? "[4]" : "", file.path);
    g_autoptr(Profile) profile = fuzz_profile(read_layout_fast, layout, strlen(layout), false);

    return profile != NULL;
}

static bool
check_cute(const char *text)
{
    CuteLayout layout;

    if (!cute_parse(text, &layout, NULL))
        return false;
    if (layout.rank > 0)
        cute_offset(&layout, &(int64_t){ cute_size(&layout) - 1 }, 1);
    return true;
}

static bool
check_mapping(const char *declaration)
{
    g_autoptr(Array) array = array_parse(declaration, NULL);
    g_autoptr(Mapping) mapping = array != NULL ? mapping_new(array, NULL) : NULL;

    if (mapping == NULL)
        return false;

    uint64_t logical_bytes = array->element_bytes;
    for (unsigned i = 0; i < array->rank; i++)
        logical_bytes *= array->shape[i];
    for (unsigned i = 0; i < SAMPLED_OFFSETS; i++) {
        uint32_t offset = (logical_bytes - 1) * i / (SAMPLED_OFFSETS - 1), back;
        uint32_t placed = mapping_place(mapping, offset, i);

        g_assert_cmpuint(placed, <, mapping_size_bytes(mapping));
        g_assert_true(mapping_locate(mapping, placed, &back));
        g_assert_cmpuint(back, ==, offset);
    }
    return true;
}

/* A CuTe layout, or an array's declaration with its layout("..."). */
static bool
run_cute(const char *bytes, size_t size)
{
    g_autofree char *text = g_strndup(size > 0 ? bytes : "", size);

    return check_cute(g_strchomp(text)) || check_mapping(text);
}

static bool
run_ncu(const char *bytes, size_t size)
{
    g_autoptr(Input) input = input_new_for_bytes("input", bytes, size);
    g_autoptr(GPtrArray) tables = ncu_export_read(input, NULL);

    return tables != NULL;
}

static bool
run_baseline(const char *bytes, size_t size)
{
    g_autoptr(Input) input = input_new_for_bytes("input", bytes, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(ReportTotals) report = report_totals_read(input, &error);

    g_assert_true((report == NULL) == (error != NULL));
    return report != NULL;
}

/* The first line is a cache entry's JSON, and the rest its TTGIR. */
static bool
run_triton(const char *bytes, size_t size)
{
    g_autofree char *text = g_strndup(size > 0 ? bytes : "", size);
    size_t json_bytes = strcspn(text, "\n");
    g_autoptr(Input) input = input_new_for_bytes("input", text, json_bytes);
    g_autoptr(TritonMetadata) metadata = triton_metadata_read(input, NULL);
    g_autoptr(TritonSignature) signature = triton_signature_read(text + json_bytes, NULL);
    g_autoptr(Ttgir) ttgir = ttgir_read(text + json_bytes);
    g_autofree TritonSwizzle *swizzles = g_new0(TritonSwizzle, ttgir_tiles(ttgir)->len);
    unsigned n_parameters = 0;

    g_free(ttgir_with_swizzles(ttgir, swizzles));
    for (unsigned i = 0; signature != NULL && i < signature->arguments->len; i++)
        n_parameters += g_array_index(signature->arguments, TritonArgument, i).n_parameters;
    g_assert_true(signature == NULL || n_parameters == signature->parameters->len);
    return metadata != NULL && signature != NULL;
}

const FuzzTarget fuzz_targets[] = {
    { "trace", run_trace },
    { "bst", run_bst },
    { "accelsim", run_accelsim },
    { "layout", run_layout },
    { "table", run_table },
    { "cute", run_cute },
    { "sass", fuzz_sass },
    { "cubin", fuzz_cubin },
    { "runtime", fuzz_runtime },
    { "ncu", run_ncu },
    { "baseline", run_baseline },
    { "triton", run_triton },
    { "edit", fuzz_edit },
    { "debug", fuzz_debug },
    { "arguments", fuzz_arguments },
    { "tensormap", fuzz_tensor_map },
    { NULL },
};
