#include "support.h"

#include "base/scratch.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>

static Scratch *scratch;
static GPtrArray *scratch_paths;

static char *
take_text(GBytes *bytes)
{
    gsize size;
    char *data = g_bytes_unref_to_data(bytes, &size);

    data = g_realloc(data, size + 1);
    data[size] = '\0';
    return data;
}

Run *
run_program(const char *const *argv, const char *input, const char *const *environment)
{
    g_autoptr(GSubprocessLauncher) launcher = g_subprocess_launcher_new(
        G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE | G_SUBPROCESS_FLAGS_STDERR_PIPE);
    g_autoptr(GBytes) in = g_bytes_new_static(input != NULL ? input : "", input != NULL ? strlen(input) : 0);
    g_autoptr(GError) error = NULL;
    GBytes *out = NULL, *err = NULL;

    for (; environment != NULL && *environment != NULL; environment++) {
        g_auto(GStrv) setting = g_strsplit(*environment, "=", 2);

        g_subprocess_launcher_setenv(launcher, setting[0], setting[1], TRUE);
    }
    g_autoptr(GSubprocess) process = g_subprocess_launcher_spawnv(launcher, argv, &error);

    if (process == NULL || !g_subprocess_communicate(process, in, NULL, &out, &err, &error))
        g_error("%s: %s", argv[0], error->message);

    Run run = {
        .status = g_subprocess_get_if_exited(process) ? g_subprocess_get_exit_status(process)
                                                      : 128 + g_subprocess_get_term_sig(process),
        .out = take_text(out),
        .err = take_text(err),
    };

    return g_memdup2(&run, sizeof run);
}

void
run_free(Run *run)
{
    g_free(run->out);
    g_free(run->err);
    g_free(run);
}

const char *
banksim_path(void)
{
    const char *path = g_getenv("BANKSIM");

    return path != NULL ? path : "build/banksim";
}

void
assert_status(const Run *run, int status)
{
    if (run->status != status)
        fail_msg("exit status %d, expected %d\n%.600s%.2000s", run->status, status, run->out, run->err);
}

void
assert_contains(const char *text, const char *part)
{
    if (strstr(text, part) == NULL)
        fail_msg("'%s' is not in:\n%.3000s", part, text);
}

JsonNode *
parse_json(const char *text)
{
    g_autoptr(GError) error = NULL;
    JsonNode *root = json_from_string(text, &error);

    if (root == NULL)
        fail_msg("not JSON (%s):\n%.600s", error != NULL ? error->message : "empty", text);
    return root;
}

JsonNode *
json_at(JsonNode *root, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);
    JsonNode *node = root;

    for (char **step = steps; *step != NULL && node != NULL; step++) {
        guint index = g_ascii_strtoull(*step, NULL, 10);

        if (JSON_NODE_HOLDS_OBJECT(node))
            node = json_object_get_member(json_node_get_object(node), *step);
        else if (JSON_NODE_HOLDS_ARRAY(node) && index < json_array_get_length(json_node_get_array(node)))
            node = json_array_get_element(json_node_get_array(node), index);
        else
            node = NULL;
    }
    if (node == NULL)
        fail_msg("the JSON has no %s", path);
    return node;
}

int64_t
json_int_at(JsonNode *root, const char *path)
{
    return json_node_get_int(json_at(root, path));
}

const char *
json_text_at(JsonNode *root, const char *path)
{
    return json_node_get_string(json_at(root, path));
}

static void
remove_scratch(void)
{
    scratch_free(scratch);
    g_ptr_array_unref(scratch_paths);
}

/* nvcc's output holds the path of its source. For replay_tool.py to reuse it, a test program must have the
 * same folder in both builds. */
static Scratch *
scratch_for_this_program(void)
{
    const char *records = g_getenv("TOOL_RECORDS");
    g_autofree char *folder = g_path_get_dirname(program_invocation_name),
                    *area = g_path_get_basename(folder);
    g_autofree char *path =
        records != NULL ? g_strdup_printf("%s/%s-%s", records, area, program_invocation_short_name) : NULL;

    if (path == NULL || g_mkdir(path, 0700) != 0)
        return scratch_new(NULL);
    return g_memdup2(&(Scratch){ .path = g_steal_pointer(&path) }, sizeof(Scratch));
}

const char *
scratch_path(const char *name)
{
    if (scratch == NULL) {
        scratch = scratch_for_this_program();
        scratch_paths = g_ptr_array_new_with_free_func(g_free);
        atexit(remove_scratch);
    }
    char *path = g_build_filename(scratch->path, name, NULL);

    g_ptr_array_add(scratch_paths, path);
    return path;
}

const char *
scratch_bytes(const char *name, const void *bytes, size_t size)
{
    const char *path = scratch_path(name);

    assert_true(g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_CONSISTENT, 0666, NULL));
    return path;
}

const char *
scratch_file(const char *name, const char *text)
{
    return scratch_bytes(name, text, strlen(text));
}

char *
read_file(const char *path, size_t *size)
{
    char *contents = NULL;

    if (!g_file_get_contents(path, &contents, size, NULL))
        fail_msg("cannot read %s", path);
    return contents;
}
