/* The diff and the overlay, which need no compiler. */
#include "fix/proof/diff.h"
#include "fix/proof/overlay.h"
#include "support/support.h"

#include <string.h>
#include <unistd.h>

static GBytes *
bytes_of(const char *text)
{
    return g_bytes_new(text, strlen(text));
}

/* The lines repeat often, so that there are many ways to match them. */
static void
draw_texts(GRand *chance, GString *before, GString *after)
{
    static const char *const lines[] = { "a\n", "b\r\n", "\n", "\t}\r\n", "-- a\n", "\xff\n" };
    GString *texts[] = { before, after };

    for (int n = g_rand_int_range(chance, 1, 60); n > 0; n--) {
        const char *line = lines[g_rand_int_range(chance, 0, G_N_ELEMENTS(lines))];
        int fate = g_rand_int_range(chance, 0, 16);

        g_string_append(before, fate != 0 ? line : "");
        g_string_append(after, fate != 1 ? line : "");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_string_append(texts[i], g_rand_boolean(chance) ? "end\n" : "end");
    g_string_prepend(after, g_string_equal(before, after) ? "new\n" : "");
}

static void
test_git_applies_the_diff(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(GString) diff = g_string_new(NULL);
    g_autoptr(GHashTable) expected = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    for (unsigned i = 0; i < 200; i++) {
        g_autoptr(GString) before = g_string_new(NULL), after = g_string_new(NULL);
        g_autofree char *name = g_strdup_printf("file%s%u.cu", i % 2 == 0 ? " " : "", i);

        draw_texts(chance, before, after);

        g_autoptr(GBytes) old = bytes_of(before->str), new = bytes_of(after->str);

        diff_append(diff, name, old, new);
        g_hash_table_insert(expected, (void *) scratch_file(name, before->str), g_strdup(after->str));
    }

    g_autoptr(Run) run = run_program(STRINGS("git", "-C", scratch_path("."), "--git-dir=none", "apply",
                                             "--whitespace=nowarn", scratch_file("all.diff", diff->str)),
                                     NULL, NULL);
    g_autoptr(GList) paths = g_hash_table_get_keys(expected);

    assert_status(run, 0);
    for (const GList *path = paths; path != NULL; path = path->next) {
        g_autofree char *text = read_file(path->data, NULL);

        assert_string_equal(text, g_hash_table_lookup(expected, path->data));
    }
}

static void
test_hunks_are_small(G_GNUC_UNUSED void **state)
{
    g_autoptr(GBytes) before = bytes_of("1\n2\n3\n4\n5\n6\n7\n8\n9\n"),
                      after = bytes_of("1\n2\n3\n4\nx\n6\n7\n8\n9\n");
    g_autoptr(GString) diff = g_string_new(NULL);

    diff_append(diff, "k.cu", before, after);
    assert_string_equal(diff->str,
                        "--- a/k.cu\n+++ b/k.cu\n@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+x\n 6\n 7\n 8\n");
}

/* Every way to the header must lead to its new text. */
static void
test_overlay(G_GNUC_UNUSED void **state)
{
    static const char *const ways[] = { "../include/k.cuh", "util/../../include/k.cuh", "link.cuh",
                                        "linked/k.cuh" };

    assert_int_equal(g_mkdir_with_parents(scratch_path("src/util"), 0700), 0);
    assert_int_equal(g_mkdir_with_parents(scratch_path("include"), 0700), 0);
    assert_int_equal(symlink(scratch_file("include/k.cuh", "old"), scratch_path("src/link.cuh")), 0);
    assert_int_equal(symlink(scratch_path("include"), scratch_path("src/linked")), 0);

    g_autoptr(GPtrArray) sources = g_ptr_array_new(), files = g_ptr_array_new();
    g_autoptr(GBytes) edited = bytes_of("new");
    EditedFile header = { (char *) scratch_path("src/link.cuh"), .after = edited };

    g_ptr_array_add(sources, (void *) scratch_file("src/main.cu", "main"));
    g_ptr_array_add(sources, (void *) scratch_file("src/util/u.h", "util"));
    g_ptr_array_add(files, &header);

    g_autoptr(Overlay) overlay = overlay_new(sources, &(Patch){ files }, NULL);
    g_autofree char *flag = g_strconcat("-I", scratch_path("src"), NULL);
    g_auto(GStrv) flags = overlay_words(overlay, (char *[]){ flag, "-O3", NULL });

    assert_string_equal(flags[1], "-O3");
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autofree char *path = g_build_filename(flags[0] + strlen("-I"), ways[i], NULL);
        g_autofree char *text = read_file(path, NULL);

        assert_string_equal(text, "new");
    }
    g_clear_pointer(&overlay, overlay_free);

    g_autofree char *own = read_file(scratch_path("include/k.cuh"), NULL);

    assert_string_equal(own, "old");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_git_applies_the_diff),
        cmocka_unit_test(test_hunks_are_small),
        cmocka_unit_test(test_overlay),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
