/* `fix -o`. A layout is written so that it gives the same figures wherever it lies, and without -D. */
#include "base/error.h"
#include "base/wording.h"
#include "command/fix.h"
#include "command/output.h"
#include "fix/proof/proof.h"

#include <string.h>

static bool
names_a_trace(const char *path)
{
    SourceKind kind;

    return source_kind_by_name(path, &kind) && (kind == SOURCE_TEXT_TRACE || kind == SOURCE_BINARY_TRACE);
}

static gboolean
write_trace(Source *source, const FixReport *report, const char *path, GError **error)
{
    g_autoptr(Output) output = output_open_trace(path, error);

    if (output == NULL)
        return FALSE;

    g_autoptr(TraceWriter) writer = trace_writer_new(output_trace_format(path), output_file(output));

    return fix_replay(source, report, &writer->sink, error) && writer->finish(writer, error) &&
           output_commit(output, error);
}

static gboolean
replace_value(const GMatchInfo *match, GString *result, void *value)
{
    g_autofree char *head = g_match_info_fetch(match, 1);

    g_string_append_printf(result, "%s %s", head, (const char *) value);
    return FALSE;
}

/* Gives the name's #define or constant the value of its -D, or adds a #define. */
static char *
with_define(const char *text, const char *define)
{
    g_auto(GStrv) parts = g_strsplit(define, "=", 2);
    char *value = parts[1] != NULL ? parts[1] : "1";
    g_autofree char *name = g_regex_escape_string(g_strstrip(parts[0]), -1);
    g_autofree char *pattern =
        g_strdup_printf("(?|(^[ \\t]*#[ \\t]*define[ \\t]+%s)\\b(?:(?![ \\t]*/[/*]).)*|"
                        "(\\bconst(?:expr)?\\b[^;(){}]*\\b%s\\s*=)[^;,]*)",
                        name, name);
    g_autoptr(GRegex) definition = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);

    if (g_regex_match(definition, text, 0, NULL))
        return g_regex_replace_eval(definition, text, -1, 0, 0, replace_value, value, NULL);
    return g_strdup_printf("#define %s %s\n%s", parts[0], value, text);
}

static bool
costs_without_defines(const Source *source, const char *text, const Profile *expected)
{
    LayoutOptions options = source_layout_options(source);
    g_autoptr(Profiler) profiler = profiler_new(NULL);
    g_autoptr(Stream) stream = stream_new(profiler_sink(profiler), expected->arch);

    options.defines = NULL;
    if (!layout_read(text, &options, stream, NULL) || !stream_finish(stream, NULL))
        return false;

    g_autoptr(Profile) profile = profiler_finish(profiler, expected->arch);

    return memcmp(&profile->total, &expected->total, sizeof profile->total) == 0;
}

/* -D can also replace a kernel's parameter, which no edit here follows. Then a comment asks for the flags. */
static char *
with_defines(const Source *source, const char *text, const Profile *expected)
{
    char **defines = source_options(source)->defines;
    g_autofree char *edited = g_strdup(text);

    for (char **define = defines; define != NULL && *define != NULL; define++) {
        g_autofree char *before = edited;

        edited = with_define(before, *define);
    }
    if (defines == NULL || costs_without_defines(source, edited, expected))
        return g_steal_pointer(&edited);

    g_autofree char *flags = g_strjoinv(" -D ", defines);
    g_autofree char *shown = printable(flags);

    return g_strdup_printf("// Run this with -D %s, as it was fixed.\n%s", shown, text);
}

static gboolean
anchor_table(const GMatchInfo *match, GString *result, void *directory)
{
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *path = g_canonicalize_filename(name, directory);

    g_string_append_printf(result, "file(\"%s\"", path);
    return FALSE;
}

/* file("...") looks beside the layout, so in another folder it needs the whole path. */
static char *
with_tables_anchored(const char *text, const char *old_directory, const char *path)
{
    g_autofree char *new_directory = g_path_get_dirname(path);
    g_autofree char *from = g_canonicalize_filename(old_directory, NULL);
    g_autofree char *to = g_canonicalize_filename(new_directory, NULL);
    g_autoptr(GRegex) table = g_regex_new("\\bfile\\s*\\(\\s*\"([^\"]*)\"", G_REGEX_RAW, 0, NULL);

    return g_str_equal(from, to) ? g_strdup(text)
                                 : g_regex_replace_eval(table, text, -1, 0, 0, anchor_table, from, NULL);
}

static gboolean
write_layout(Source *source, const FixReport *report, const char *path, GError **error)
{
    if (report->layout == NULL)
        return fail_input(error, "%s", report->layout_error->message);

    g_autofree char *defined = with_defines(source, report->layout, report->after);
    g_autofree char *text = with_tables_anchored(defined, source_layout_options(source).directory, path);

    return output_write(path, OUTPUT_LAYOUT, text, strlen(text), error);
}

static OutputKind
kind_to_write(const Source *source, const char *path)
{
    return source_kind(source) != SOURCE_LAYOUT || names_a_trace(path) ? OUTPUT_TRACE : OUTPUT_LAYOUT;
}

gboolean
fix_check_output(const Source *source, const char *path, GError **error)
{
    SourceKind named;

    if (source_kind(source) != SOURCE_LAYOUT && source_kind_by_name(path, &named) && !names_a_trace(path))
        return fail_input(error,
                          "%s is no layout, so -o writes its fixed requests: name a .trace or .bst file%s",
                          source_name(source),
                          source_takes_patches(source) ? ", or a .cu file for the patched source" : "");
    return output_check(path, kind_to_write(source, path), error);
}

gboolean
fix_write_output(Source *source, const FixReport *report, const char *path, GError **error)
{
    return (kind_to_write(source, path) == OUTPUT_TRACE ? write_trace : write_layout)(source, report, path,
                                                                                      error);
}
