/* Runs the commands in the console blocks of the manual, and compares what they print with the page.
 * From the repository's root, `BANKSIM=build/banksim build/tests/examples/test_pages --update` rewrites the
 * blocks and the pictures. A pattern after it, such as '*gather*', picks the pages. */
#include "base/tools.h"
#include "support/support.h"

/* Another compiler gives other machine code. What a command prints about that code must then have the page's
 * words, rows and columns, but may have other figures. */
static const char PAGES_NVCC[] = "release 13.0";

typedef struct {
    const char *path;
    const char *folder; /* where its commands run */
} Page;

static bool updating;
static const char *root = ".";
static const char *python; /* one that has the package and Triton; else NULL */
static bool has_nvcc, has_pages_nvcc;

static Run *
run_for_page(const Page *page, const char *command)
{
    g_autofree char *program = g_canonicalize_filename(banksim_path(), NULL);
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *python_folder = python != NULL ? g_path_get_dirname(python) : g_strdup(folder);
    g_autofree char *path = g_strconcat("PATH=", folder, ":", python_folder, ":", g_getenv("PATH"), NULL);
    g_autofree char *working = g_build_filename(root, page->folder, NULL);

    return run_program(STRINGS("env", "-C", working, "bash", "-o", "pipefail", "-c", command), NULL,
                       STRINGS(path, "LC_ALL=C.UTF-8"));
}

static char *
without_figures(const char *text)
{
    g_autoptr(GRegex) figures = g_regex_new(" *\\b(0x[0-9a-f]+|[0-9][0-9,.]*)\\b *| {2,}", 0, 0, NULL);

    return g_regex_replace_literal(figures, text, -1, 0, " ", 0, NULL);
}

static bool
same_but_for_figures(const char *printed, const char *shown)
{
    g_autofree char *printed_words = without_figures(printed), *shown_words = without_figures(shown);

    return g_str_equal(printed_words, shown_words);
}

/* Appends what the command prints, or what the page shows where this machine cannot reproduce that. */
static void
append_output(GString *text, const Page *page, const char *command, const char *shown)
{
    bool compiles = strstr(command, ".cu ") != NULL;
    bool figures_may_differ = compiles && !has_pages_nvcc;

    if ((compiles && !has_nvcc && g_getenv("CI") == NULL) ||
        (g_str_has_prefix(command, "python ") && python == NULL)) {
        print_message("skipped, for want of a tool: %s", command);
        g_string_append(text, shown);
        return;
    }
    g_autoptr(Run) run = run_for_page(page, command);

    if (run->status != 0)
        fail_msg("%s\nended with %d:\n%s%s", command, run->status, run->out, run->err);
    if (figures_may_differ ? !same_but_for_figures(run->out, shown)
                           : !updating && !g_str_equal(run->out, shown))
        fail_msg("%s\nprints:\n%s\nbut the page shows (see --update):\n%s", command, run->out, shown);
    g_string_append(text, figures_may_differ ? shown : run->out);
}

/* A command starts with "$ " and goes on after a backslash. Its output runs to the next one or the fence. */
static char *
with_fresh_output(const Page *page, const char *text)
{
    g_autoptr(GRegex) commands =
        g_regex_new("^\\$ ((?:.*\\\\\n)*.*\n)((?:(?!\\$ |```).*\n)*)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    GString *fresh = g_string_new(NULL);
    int copied = 0;

    assert_true(g_regex_match(commands, text, 0, &match));
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *command = g_match_info_fetch(match, 1);
        g_autofree char *shown = g_match_info_fetch(match, 2);
        int start, end;

        g_match_info_fetch_pos(match, 2, &start, &end);
        g_string_append_len(fresh, text + copied, start - copied);
        append_output(fresh, page, command, shown);
        copied = end;
    }
    return g_string_free(g_string_append(fresh, text + copied), FALSE);
}

static void
assert_pictures_drawn(const Page *page, const char *text)
{
    g_autofree char *folder = g_path_get_dirname(page->path);
    g_autoptr(GRegex) pictures = g_regex_new("!\\[.*\\]\\((.*\\.png)\\)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(pictures, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *drawn = g_build_filename(root, folder, name, NULL);
        g_autofree char *committed = g_build_filename(folder, name, NULL);
        g_autofree char *bytes = read_file(drawn, NULL);

        assert_true(g_str_has_prefix(bytes, "\x89PNG"));
        assert_true(g_file_test(committed, G_FILE_TEST_IS_REGULAR));
    }
}

static void
test_page(void **state)
{
    const Page *page = *state;
    g_autofree char *text = read_file(page->path, NULL);
    g_autofree char *fresh = with_fresh_output(page, text);

    if (updating)
        assert_true(g_file_set_contents(page->path, fresh, -1, NULL));
    assert_pictures_drawn(page, fresh);
}

/* Unless updating, the commands run in a copy that has no pictures. */
static int
prepare(G_GNUC_UNUSED void **state)
{
    static const char script[] = "mkdir \"$0\"\n"
                                 "cp -r --parents cuda docs traces/examples traces/captures \"$0\"\n"
                                 "rm -f \"$0\"/docs/examples/*/*.png \"$0\"/docs/guide/*.png";
    g_autoptr(GBytes) version = tool_run(STRINGS("nvcc", "--version"), NULL, NULL);

    python = g_getenv("TEST_PYTHON");
    has_nvcc = version != NULL;
    has_pages_nvcc = has_nvcc && strstr(g_bytes_get_data(version, NULL), PAGES_NVCC) != NULL;
    if (updating)
        return 0;
    root = scratch_path("root");
    g_autoptr(Run) copy = run_program(STRINGS("sh", "-ec", script, root), NULL, NULL);

    return copy->status;
}

int
main(int argc, char **argv)
{
    static Page pages[] = {
        { "README.md", "docs/guide" },
        { "docs/guide.md", "docs/guide" },
        { "docs/reference/time.md", "docs/reference" },
        { "docs/examples/relayout.md", "docs/examples" },
        { "docs/examples/gather.md", "docs/examples" },
        { "docs/examples/overlap.md", "docs/examples" },
        { "docs/examples/sgemm.md", "docs/examples" },
        { "docs/examples/byte-table.md", "docs/examples" },
        { "docs/examples/hopper-gemm.md", "docs/examples" },
    };
    struct CMUnitTest tests[G_N_ELEMENTS(pages)];

    for (size_t i = 0; i < G_N_ELEMENTS(pages); i++)
        tests[i] = (struct CMUnitTest){ pages[i].path, test_page, .initial_state = &pages[i] };
    updating = argc >= 2 && strcmp(argv[1], "--update") == 0;
    if (updating && argc == 3)
        cmocka_set_test_filter(argv[2]);
    return cmocka_run_group_tests(tests, prepare, NULL);
}
