/* banksim.h: running the program's commands, with their output kept in memory. */
#include "api/banksim_private.h"

#include "base/error.h"
#include "command/command.h"

#include <json-glib/json-glib.h>
#include <math.h>

typedef struct {
    BanksimResult public;
    char *text, *warnings, *json;
    size_t warnings_bytes;
    JsonNode *root; /* parsed when a value is first asked for */
} Result;

typedef struct {
    const BanksimSource *source;
    Result *result;
    GError **error;
} Run;

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {
    { "predict", command_predict },
    { "explain", command_explain },
    { "fix", command_fix },
    { "plot", command_plot },
};

/* A second source among the flags stays, so that it is refused. */
static void
complete_source(SourceOptions *options, void *data)
{
    const SourceOptions *own = &((Run *) data)->source->options;

    if (options->path != NULL || options->text != NULL) {
        options->path = options->text = "";
        return;
    }
    options->path = own->path;
    options->text = own->text;
    options->parts = own->parts;
    options->buffers = own->buffers;
    options->cache = own->cache;
}

static void
keep_error(const GError *error, void *data)
{
    g_propagate_error(((Run *) data)->error, g_error_copy(error));
}

static void
keep_json(char *json, void *data)
{
    ((Run *) data)->result->json = json;
}

static void
run_command(Run *run, int (*command)(int argc, char **argv), char **words)
{
    Result *result = run->result;
    const Caller library = {
        .out = open_memstream(&result->text, &result->public.text_bytes),
        .err = open_memstream(&result->warnings, &result->warnings_bytes),
        .complete_source = complete_source,
        .fail = keep_error,
        .take_json = keep_json,
        .data = run,
    };
    const Caller *outer = caller_set(&library);
    int status = command((int) g_strv_length(words), words);

    caller_set(outer);
    fclose(library.out);
    fclose(library.err);
    result->public = (BanksimResult){ status == EXIT_DONE, result->text, result->public.text_bytes,
                                      result->warnings, result->json };
    if (status > EXIT_CHECK_FAILED && *run->error == NULL)
        (void) fail_input(run->error, "%s", g_strchomp(result->warnings));
}

BanksimResult *
banksim_run(const BanksimSource *source, const char *command, const char *const *flags, BanksimError **error)
{
    PublicCall call = public_call_begin(source);
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    Run run = { source, g_new0(Result, 1), &cause };
    size_t i = 0;

    g_ptr_array_add(words, g_strdup(command));
    public_source_add_flags(source, words);
    for (; flags != NULL && *flags != NULL; flags++)
        g_ptr_array_add(words, g_strdup(*flags));
    g_ptr_array_add(words, NULL);
    while (i < G_N_ELEMENTS(commands) && g_strcmp0(command, commands[i].name) != 0)
        i++;
    if (i < G_N_ELEMENTS(commands))
        run_command(&run, commands[i].run, (char **) words->pdata);
    else
        (void) fail_input(&cause, "the library runs predict, explain, fix and plot");
    if (public_call_end(call, cause, error))
        return &run.result->public;
    banksim_result_free(&run.result->public);
    return NULL;
}

void
banksim_result_free(BanksimResult *result)
{
    Result *whole = (Result *) result;

    if (whole == NULL)
        return;
    g_clear_pointer(&whole->root, json_node_unref);
    g_free(whole->text);
    g_free(whole->warnings);
    g_free(whole->json);
    g_free(whole);
}

static JsonNode *
child_of(JsonNode *node, const char *name)
{
    guint64 index;

    if (JSON_NODE_HOLDS_OBJECT(node))
        return json_object_get_member(json_node_get_object(node), name);
    if (!JSON_NODE_HOLDS_ARRAY(node) || !g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT, &index, NULL) ||
        index >= json_array_get_length(json_node_get_array(node)))
        return NULL;
    return json_array_get_element(json_node_get_array(node), index);
}

static JsonNode *
find_node(const BanksimResult *result, const char *path)
{
    Result *whole = (Result *) result;
    g_auto(GStrv) names = g_strsplit_set(path, ".[]", -1);

    if (g_once_init_enter(&whole->root))
        g_once_init_leave(&whole->root, json_from_string(whole->json != NULL ? whole->json : "{}", NULL));

    JsonNode *node = whole->root;

    for (char **name = names; node != NULL && *name != NULL; name++)
        node = **name != '\0' ? child_of(node, *name) : node;
    return node;
}

double
banksim_result_number(const BanksimResult *result, const char *path)
{
    JsonNode *node = find_node(result, path);

    if (node != NULL && JSON_NODE_HOLDS_ARRAY(node))
        return json_array_get_length(json_node_get_array(node));
    if (node == NULL || !JSON_NODE_HOLDS_VALUE(node) || json_node_get_value_type(node) == G_TYPE_STRING)
        return NAN;
    return json_node_get_double(node);
}

const char *
banksim_result_string(const BanksimResult *result, const char *path)
{
    JsonNode *node = find_node(result, path);

    return node != NULL && json_node_get_value_type(node) == G_TYPE_STRING ? json_node_get_string(node)
                                                                           : NULL;
}
