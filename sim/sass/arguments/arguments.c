#include "sass/arguments/arguments.h"

#include "base/error.h"
#include "base/wording.h"
#include "sass/arguments/entry.h"
#include "sass/binary/declarations.h"
#include "sass/binary/names.h"
#include "sass/triton/arguments.h"

enum {
    MAX_SHOWN_ENTRY_BYTES = 60,
};

static void
clear_note(void *note)
{
    g_free((char *) ((Note *) note)->text);
}

GArray *
argument_notes_new(void)
{
    GArray *notes = g_array_new(FALSE, FALSE, sizeof(Note));

    g_array_set_clear_func(notes, clear_note);
    return notes;
}

/* A kernel's first instruction belongs to the line that declares it. */
static GHashTable *
declarations_beside(const Listing *listing)
{
    const char *at = listing->n_instructions > 0 ? listing->instructions[0].at : NULL;
    const char *colon = at ? strrchr(at, ':') : NULL;
    g_autofree char *path = colon ? g_strndup(at, colon - at) : NULL;

    return declarations_read(path);
}

static char **
shown_parameters(const Listing *listing)
{
    g_autoptr(GHashTable) declarations = declarations_beside(listing);

    return kernel_parameters(listing->function, declarations);
}

char *
parameter_lines(const Listing *listing)
{
    g_auto(GStrv) parameters = shown_parameters(listing);
    GString *lines = g_string_new(NULL);

    for (unsigned i = 0; parameters[i]; i++)
        g_string_append_printf(lines, "\n%4u  %s", i + 1, parameters[i]);
    return g_string_free(lines, FALSE);
}

/* The symbol of an extern "C" kernel has no types. Its source tells at least which parameters are real
 * numbers. */
static char **
declared_types(const Listing *listing)
{
    g_autoptr(GHashTable) declarations = declarations_beside(listing);
    char **types = declarations_find(declarations, listing->function);

    for (char **type = types; type && *type; type++) {
        g_auto(GStrv) parts =
            g_regex_split_simple("^(?:const )?(float|double) (?:const )?\\w+$", *type, G_REGEX_RAW, 0);

        g_strlcpy(*type, g_strv_length(parts) > 1 ? parts[1] : "", strlen(*type) + 1);
    }
    return types;
}

/* NAME=@FILE. */
static bool
is_variable(const char *text)
{
    return (g_ascii_isalpha(text[0]) || text[0] == '_') && !entry_is_tensor_map(text) && strstr(text, "=@");
}

static gboolean
set_variable(const ArgumentOptions *options, LaunchSetup *setup, const char *text, GError **error)
{
    const char *equals = strstr(text, "=@");
    g_autofree char *name = g_strndup(text, equals - text);
    g_autoptr(GBytes) contents = entry_read_file(options, equals + strlen("=@"), error);

    if (contents && setup_set_variable(setup, name, contents, error))
        return TRUE;
    g_prefix_error(error, "--args: '%s': ", text);
    return FALSE;
}

static gboolean
fail_count(const Listing *listing, unsigned n_given, GError **error)
{
    g_autofree char *name = name_abridged(listing->function->name, MAX_SHOWN_NAME_BYTES);
    g_autofree char *lines = parameter_lines(listing);

    return fail_input(
        error,
        "--args gives %s, and %s takes %u%s%s\n"
        "Each is a number, ? (unknown), _ (a buffer), @FILE or random(COUNT,LOW..HIGH) (a buffer with "
        "contents), or {...} or =FILE (a struct).",
        counted(n_given, "argument").text, name, listing->function->parameters->len, *lines ? ":" : ".",
        lines);
}

static gboolean
set_parameter(Target target, const char *entry, GError **error)
{
    const Listing *listing = target.setup->listing;
    Parameter parameter = g_array_index(listing->function->parameters, Parameter, target.parameter);
    g_autofree char *label = g_strdup_printf("argument %u", target.parameter + 1);

    target.label = label;
    target.offset_bytes = parameter.offset_bytes;
    target.size_bytes = parameter.size_bytes;
    if (entry_apply(&target, entry, error))
        return TRUE;

    g_auto(GStrv) parameters = shown_parameters(listing);
    g_autofree char *shown = name_abridged(entry, MAX_SHOWN_ENTRY_BYTES);

    g_prefix_error(error, "%s (%s) is '%s': ", label, parameters[target.parameter], shown);
    return FALSE;
}

gboolean
arguments_apply(const ArgumentOptions *options, LaunchSetup *setup, GArray *notes, GError **error)
{
    if (options->triton)
        return triton_arguments_apply(options, setup, notes, error);

    const Function *kernel = setup->listing->function;
    g_auto(GStrv) entries = entries_split(options->text ? options->text : "");
    g_auto(GStrv) types = kernel_parameter_types(kernel);
    g_auto(GStrv) declared = !types && options->source_is_current ? declared_types(setup->listing) : NULL;
    Target target = { .options = options, .setup = setup, .notes = notes };
    unsigned n_given = 0;

    for (char **entry = entries; *entry; entry++) {
        if (**entry == '{' && !g_str_has_suffix(*entry, "}"))
            return fail_input(
                error, "--args: '%.60s' does not end with '}'; quote the whole of --args for the shell",
                *entry);
        n_given += !is_variable(*entry);
    }
    if (n_given != kernel->parameters->len)
        return fail_count(setup->listing, n_given, error);
    for (char **entry = entries; *entry; entry++) {
        if (is_variable(*entry)) {
            if (!set_variable(options, setup, *entry, error))
                return FALSE;
            continue;
        }
        /* Where only the source gives the type, a number in hex is still the parameter's bits. */
        bool is_declared_real =
            declared && *declared[target.parameter] && g_ascii_strncasecmp(*entry, "0x", 2) != 0;

        target.type = types ? types[target.parameter] : is_declared_real ? declared[target.parameter] : NULL;
        if (!set_parameter(target, *entry, error))
            return FALSE;
        target.parameter++;
    }
    return TRUE;
}
