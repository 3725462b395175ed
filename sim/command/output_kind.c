#include "command/output_kind.h"

#include "base/error.h"
#include "source/source.h"
#include "trace/format/formats.h"

#include <stdlib.h>
#include <string.h>

enum {
    HEAD_BYTES = 1 << 16,
};

/* The first bytes of a file that would be replaced. */
typedef struct {
    const char *path;
    const char *bytes;
    size_t size;
} Head;

static bool
matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool
head_matches(const char *pattern, Head head)
{
    g_autofree char *text = g_strndup(head.bytes, head.size);

    return matches(pattern, text);
}

/* A header of only #define lines reads as a trace of only comments, so one other line is required. */
static bool
holds_trace(Head head)
{
    const char *last_line = head.size == HEAD_BYTES ? memrchr(head.bytes, '\n', head.size) : NULL;
    g_autoptr(Input) input = input_new_for_bytes(
        "", head.bytes, last_line != NULL ? (size_t) (last_line - head.bytes) : head.size);
    g_autoptr(Stream) stream = stream_new(&(Sink){ 0 }, NULL);

    return binary_trace_recognise(head.bytes, head.size) ||
           (head_matches("(?m)^\\h*\\w", head) && text_trace_read(input, stream, NULL));
}

/* Much CUDA text is also a valid layout, but without a kernel it makes no request. */
static bool
holds_layout(Head head)
{
    bool is_guess;

    if (source_kind_recognise(head.path, head.bytes, head.size, &is_guess) != SOURCE_LAYOUT)
        return false;
    if (!is_guess)
        return !holds_trace(head);

    g_autoptr(Source) source = source_open(&(SourceOptions){ head.path, .sample_blocks = 1 }, NULL);
    g_autoptr(Profile) profile = source != NULL ? source_profile(source, NULL, NULL) : NULL;

    return profile != NULL && profile->total.requests > 0;
}

static const struct {
    const char *description;
    const char *suffixes; /* a pattern of the names that imply this kind */
    /* Its content is known by one of these two. */
    const char *start;
    bool (*holds)(Head head);
} kinds[] = {
    [OUTPUT_TRACE] = { "a trace", "\\.(trace|bst)$", .holds = holds_trace },
    [OUTPUT_LAYOUT] = { "a layout", "\\.layout$", .holds = holds_layout },
    [OUTPUT_PICTURE] = { "a picture", "\\.(png|svg|pdf)$", "^(\\x89PNG|%PDF|(<[?!][^>]*>\\s*)*<svg)" },
    [OUTPUT_PAGE] = { "an HTML page", "\\.html?$", "^\\s*<(!doctype )?html" },
    [OUTPUT_PLOT_SCRIPT] = { "a gnuplot script", NULL, "^# Written by banksim|(?m)^set (encoding|term)" },
    [OUTPUT_PLOT_DATA] = { "a plot's data", NULL, "^# .*\\n# columns: " },
    [OUTPUT_CUDA] = { "CUDA source", "\\.cuh?$", "__(global|device|shared)__" },
};

static bool
holds(OutputKind kind, Head head)
{
    return kinds[kind].holds != NULL ? kinds[kind].holds(head) : head_matches(kinds[kind].start, head);
}

static bool
name_implies(OutputKind kind, const char *path)
{
    return kinds[kind].suffixes != NULL && matches(kinds[kind].suffixes, path);
}

/* Whether banksim or a compiler would take a file of this name for something else. */
static bool
name_is_of_another_kind(OutputKind kind, const char *path)
{
    SourceKind source_kind;

    return !name_implies(kind, path) &&
           (source_kind_by_name(path, &source_kind) || matches("\\.([ch](pp|xx)?|cc|hh|in[cl]|py)$", path));
}

static bool
holds_another_kind(Head head)
{
    bool is_guess;
    SourceKind source_kind = source_kind_recognise("", head.bytes, head.size, &is_guess);

    for (OutputKind kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        if (holds(kind, head))
            return true;
    }
    return (source_kind != SOURCE_LAYOUT && source_kind != SOURCE_TEXT_TRACE) ||
           head_matches("__(shared|device)__|(?m)^\\h*(#\\h*(include\\h*[<\"]|pragma )|#define |import \\w)",
                        head);
}

/* A file under a name of the right kind may also be damaged or cut short, and so of no kind at all. */
gboolean
output_check_content(const char *path, OutputKind kind, GError **error)
{
    if (kind == OUTPUT_IN_PLACE)
        return TRUE;

    g_autofree char *target = realpath(path, NULL);
    g_autoptr(Input) input = input_open(path, error);
    Head head = { target != NULL ? target : path };

    head.bytes = input != NULL ? input_peek(input, HEAD_BYTES, &head.size, error) : NULL;
    if (head.bytes == NULL)
        return FALSE;
    if (head.size == 0 || (!name_is_of_another_kind(kind, head.path) && holds(kind, head)) ||
        (name_implies(kind, head.path) && !holds_another_kind(head)))
        return TRUE;
    return fail_input(error,
                      "%s exists and is not %s, so it is not replaced; remove it, or choose another name",
                      path, kinds[kind].description);
}

gboolean
output_check_name(const char *path, OutputKind kind, GError **error)
{
    if (kind != OUTPUT_IN_PLACE && name_is_of_another_kind(kind, path))
        return fail_input(error, "the output is %s, and %s names another kind of file; use %s",
                          kinds[kind].description, path,
                          kind == OUTPUT_LAYOUT ? ".layout" : ".trace or .bst");
    return TRUE;
}
