#include "plots/chart.h"

#include "base/scratch.h"
#include "base/tools.h"
#include "base/wording.h"

#include <gio/gio.h>
#include <string.h>

enum {
    MAX_TITLE_COLUMNS = 120,
    MAX_SUBTITLE_COLUMNS = 130,
    MAX_NOTE_COLUMNS = 150,
};

struct Chart {
    const char *script;
    GString *variables;
    GString *tables;
    GPtrArray *notes;
    bool table_is_empty;
};

const char *
picture_extension(PictureFormat format)
{
    static const char *const extensions[N_PICTURE_FORMATS] = { "png", "svg", "pdf" };

    return extensions[format];
}

const char *
plot_resource(const char *name)
{
    g_autofree char *path = g_strconcat("/banksim/plots/", name, NULL);
    g_autoptr(GBytes) bytes = g_resources_lookup_data(path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);

    /* Uncompressed resources lie in the program itself, and end in a NUL. */
    return g_bytes_get_data(bytes, NULL);
}

/* gnuplot runs `commands` even inside double quotes, and expands @macros wherever it has lost count of the
 * quotes. It decodes octal escapes after both. Three digits must not begin with 0, or it reads a fourth. */
static void
append_quoted(GString *script, const char *text)
{
    g_string_append_c(script, '"');
    for (const char *c = text; *c != '\0'; c++) {
        if (*c == '`' || *c == '@' || *c == '\\')
            g_string_append_printf(script, "\\%o", *c);
        else if (*c == '"')
            g_string_append(script, "\\\"");
        else if (*c == '\n')
            g_string_append(script, "\\n");
        else
            g_string_append_c(script, *c);
    }
    g_string_append_c(script, '"');
}

static void
append_assignment(GString *script, const char *name, const char *text)
{
    g_string_append_printf(script, "%s = ", name);
    append_quoted(script, text);
    g_string_append_c(script, '\n');
}

static void
append_number(GString *text, double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append(text, g_ascii_formatd(digits, sizeof digits, "%.15g", value));
}

static void
append_array(GString *script, const char *name, const GPtrArray *texts, unsigned max_columns)
{
    unsigned widest = 0;

    /* gnuplot has no empty arrays. */
    g_string_append_printf(script, "array %s[%u]\n%s_count = %u\n", name, MAX(texts->len, 1), name,
                           texts->len);
    for (unsigned i = 0; i < texts->len; i++) {
        g_autofree char *element = g_strdup_printf("%s[%u]", name, i + 1);
        g_autofree char *text = g_strchomp(fitted(texts->pdata[i], max_columns));

        append_assignment(script, element, text);
        widest = MAX(widest, text_columns(text));
    }
    g_string_append_printf(script, "%s_columns = %u\n", name, widest);
}

Chart *
chart_new(const char *script, const char *title, const char *subtitle)
{
    Chart *chart = g_new0(Chart, 1);

    chart->script = script;
    chart->variables = g_string_new(NULL);
    chart->tables = g_string_new(NULL);
    chart->notes = g_ptr_array_new_with_free_func(g_free);
    chart_set_text(chart, "heading", title, MAX_TITLE_COLUMNS);
    chart_set_text(chart, "subheading", subtitle, MAX_SUBTITLE_COLUMNS);
    return chart;
}

void
chart_free(Chart *chart)
{
    g_string_free(chart->variables, TRUE);
    g_string_free(chart->tables, TRUE);
    g_ptr_array_unref(chart->notes);
    g_free(chart);
}

void
chart_add_note(Chart *chart, const char *note)
{
    const char *space;

    while (strlen(note) > MAX_NOTE_COLUMNS && (space = g_strrstr_len(note, MAX_NOTE_COLUMNS, " ")) != NULL) {
        g_ptr_array_add(chart->notes, g_strndup(note, space - note));
        note = space + 1;
    }
    g_ptr_array_add(chart->notes, g_strdup(note));
}

void
chart_add_caveats(Chart *chart, Basis basis, bool complete)
{
    static const char *const caveats[] = {
        [BASIS_MEASURED] = NULL,
        [BASIS_PUBLISHED] =
            "Basis: published. The rules agree with others' measurements of this architecture.",
        [BASIS_ASSUMED] = "Basis: assumed. Some rules have not been measured on this architecture.",
        [BASIS_ESTIMATE] = "Basis: estimate. Some rules are inexact here, or blocks were sampled.",
        [BASIS_DATA_DEPENDENT] = "Basis: data-dependent. Some addresses are random draws, or are not known.",
    };

    if (caveats[basis] != NULL)
        chart_add_note(chart, caveats[basis]);
    if (!complete)
        chart_add_note(chart,
                       "Incomplete: some traffic is unknown or not modelled. banksim predict lists it.");
}

void
chart_set_number(Chart *chart, const char *name, double value)
{
    g_string_append_printf(chart->variables, "%s = ", name);
    append_number(chart->variables, value);
    g_string_append_c(chart->variables, '\n');
}

void
chart_set_text(Chart *chart, const char *name, const char *text, unsigned max_columns)
{
    g_autofree char *shown = g_strchomp(fitted(text, max_columns));

    append_assignment(chart->variables, name, shown);
    g_string_append_printf(chart->variables, "%s_columns = %u\n", name, text_columns(shown));
}

void
chart_set_texts(Chart *chart, const char *name, const GPtrArray *texts, unsigned max_columns)
{
    append_array(chart->variables, name, texts, max_columns);
}

/* Without a row, gnuplot would take the next table for this one. */
static const char *
table_ending(const Chart *chart)
{
    return chart->table_is_empty ? "NaN NaN NaN NaN NaN NaN NaN NaN\n\n\n" : "\n\n";
}

void
chart_begin_table(Chart *chart, const char *name, const char *column_names)
{
    if (chart->tables->len > 0)
        g_string_append(chart->tables, table_ending(chart));
    g_string_append_printf(chart->tables, "# %s\n# columns: %s\n", name, column_names);
    chart->table_is_empty = true;
}

void
chart_add_values(Chart *chart, const double *values, size_t n_values)
{
    for (size_t i = 0; i < n_values; i++) {
        append_number(chart->tables, values[i]);
        g_string_append_c(chart->tables, i + 1 < n_values ? ' ' : '\n');
    }
    chart->table_is_empty = false;
}

char *
chart_data(const Chart *chart)
{
    return g_strconcat(chart->tables->str, table_ending(chart), NULL);
}

char *
chart_script(const Chart *chart, PictureFormat format, const char *data_name, const char *picture_name)
{
    static const char *const shared_parts[] = { "style.gp", "canvas.gp", "request.gp" };
    GString *script = g_string_new("# Written by banksim. Run gnuplot on this file, in its folder.\n"
                                   "set encoding utf8\n");
    g_autoptr(GString) drawing = g_string_new(plot_resource(chart->script));
    /* Without "./", gnuplot takes a name that begins with < or | for a command. */
    g_autofree char *data_path = g_strconcat("./", data_name, NULL);
    g_autofree char *picture_path = g_strconcat("./", picture_name, NULL);

    append_assignment(script, "data", data_path);
    append_assignment(script, "picture", picture_path);
    append_assignment(script, "picture_format", picture_extension(format));
    g_string_append(script, chart->variables->str);
    append_array(script, "note", chart->notes, MAX_NOTE_COLUMNS);
    for (size_t i = 0; i < G_N_ELEMENTS(shared_parts); i++) {
        g_autofree char *command = g_strdup_printf("load \"%s\"\n", shared_parts[i]);

        g_string_replace(drawing, command, plot_resource(shared_parts[i]), 1);
    }
    g_string_append_printf(script, "\n%s", drawing->str);
    return g_string_free(script, FALSE);
}

static gboolean
write_in(const Scratch *scratch, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(scratch->path, name, NULL);

    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static GBytes *
read_picture(const Scratch *scratch, PictureFormat format, GError **error)
{
    g_autofree char *path = g_build_filename(scratch->path, "picture", NULL);
    g_autofree char *bytes = NULL;
    size_t size;

    if (!g_file_get_contents(path, &bytes, &size, error))
        return NULL;
    if (format != PICTURE_SVG)
        return g_bytes_new_take(g_steal_pointer(&bytes), size);

    /* gnuplot leaves ">" bare, which XML forbids after "]]", as in a name such as f<a[b[0]]>. */
    GString *svg = g_string_new_len(bytes, size);

    g_string_replace(svg, "]]>", "]]&gt;", 0);
    /* It also names one font, and a viewer that lacks it would choose a serif. */
    g_string_replace(svg, "<defs>",
                     "<defs><style>[font-family] { font-family: 'DejaVu Sans', Verdana, sans-serif } "
                     "[font-family$=Mono] { font-family: 'DejaVu Sans Mono', monospace }</style>",
                     1);
    return g_string_free_to_bytes(svg);
}

GBytes *
chart_render(const Chart *chart, PictureFormat format, GError **error)
{
    static const char *const command[] = { "gnuplot", "--default-settings", "chart.gp", NULL };
    g_autofree char *script = chart_script(chart, format, "chart.dat", "picture");
    g_autofree char *data = chart_data(chart);
    g_autoptr(Scratch) scratch = scratch_new(error);

    if (scratch == NULL || !write_in(scratch, "chart.gp", script, error) ||
        !write_in(scratch, "chart.dat", data, error))
        return NULL;

    g_autoptr(GBytes) printed = tool_run(command, scratch->path, error);

    return printed != NULL ? read_picture(scratch, format, error) : NULL;
}
