#include "sass/triton/arguments.h"

#include "base/error.h"
#include "base/text.h"
#include "base/wording.h"
#include "model/narrow_reals.h"
#include "sass/binary/names.h"

#include <string.h>

#define OFFSET "offset("

enum {
    MAX_SHOWN_ENTRY_BYTES = 80,
    SPECIALISED_MULTIPLE = 16,
};

/* The type as the entries of any other kernel know it, or NULL. */
static const char *
c_type_of(const char *type)
{
    static const struct {
        const char *triton, *c;
    } types[] = {
        { "i1", "bool" },     { "i8", "char" },      { "i16", "short" },  { "i32", "int" },
        { "i64", "long" },    { "f32", "float" },    { "f64", "double" }, { "*i1", "char*" },
        { "*i8", "char*" },   { "*i16", "short*" },  { "*i32", "int*" },  { "*i64", "long long*" },
        { "*f32", "float*" }, { "*f64", "double*" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_str_equal(type, types[i].triton))
            return types[i].c;
    }
    return NULL;
}

Target
target_for_parameter(const Target *target, unsigned parameter)
{
    Parameter place = g_array_index(target->setup->listing->function->parameters, Parameter, parameter);
    Target other = *target;

    other.parameter = parameter;
    other.offset_bytes = place.offset_bytes;
    other.size_bytes = place.size_bytes;
    other.type = NULL;
    return other;
}

/* What an aligned word of the parameter holds by now. */
static Cell
parameter_word(const Target *target, unsigned word)
{
    uint32_t first_parameter = target->setup->listing->function->first_parameter;

    return setup_constant(target->setup, 0, first_parameter + target->offset_bytes + 4 * word, 0);
}

uint64_t
target_address(const Target *target)
{
    return (uint64_t) parameter_word(target, 1).number << 32 | parameter_word(target, 0).number;
}

/* A view that starts within its tensor. */
static gboolean
apply_offset(const Target *target, const char *entry, GError **error)
{
    g_autofree char *inside = g_strndup(entry + strlen(OFFSET), strlen(entry) - strlen(OFFSET ")"));
    g_auto(GStrv) parts = entries_split(inside);
    uint64_t offset_bytes;

    if (g_strv_length(parts) != 2 || !parse_number(parts[0], strchr(parts[0], '\0'), &offset_bytes) ||
        offset_bytes > UINT32_MAX || !entry_is_buffer(parts[1]))
        return fail_input(error, "write offset(BYTES,BUFFER), as in offset(4,_), with under 4 GiB of bytes");
    if (!entry_apply(target, parts[1], error))
        return FALSE;

    uint64_t address = target_address(target) + offset_bytes;

    setup_set_parameter_bytes(target->setup, target->offset_bytes, &address, sizeof address);
    return TRUE;
}

gboolean
triton_apply_entry(const Target *target, const char *entry, GError **error)
{
    if (entry_is_descriptor(entry))
        return fail_input(error, "it is not a tensor descriptor");
    return g_str_has_prefix(entry, OFFSET) && g_str_has_suffix(entry, ")")
               ? apply_offset(target, entry, error)
               : entry_apply(target, entry, error);
}

static gboolean
apply_parameter(Target target, const TritonParameter *parameter, const char *entry, GError **error)
{
    bool is_half = g_str_equal(parameter->type, "f16"), is_bfloat = g_str_equal(parameter->type, "bf16");
    /* A real number in hex is the parameter's bits, as for any machine code without types. */
    bool is_bits = g_ascii_strncasecmp(entry, "0x", 2) == 0;
    char *end;
    double real = g_ascii_strtod(entry, &end);
    g_autofree char *bits = NULL;

    if ((is_half || is_bfloat) && !is_bits && end != entry && *end == '\0')
        entry = bits = g_strdup_printf("%u", narrow_from_double(is_half ? REAL_HALF : REAL_BFLOAT, real));
    target.type = is_bits ? NULL : c_type_of(parameter->type);
    if (!triton_apply_entry(&target, entry, error))
        return FALSE;
    if (!parameter->is_multiple_of_16 || target.size_bytes < sizeof(uint32_t) ||
        target.options->triton->is_typed_in_full)
        return TRUE;

    Cell low_word = parameter_word(&target, 0);

    return (low_word.number & ~low_word.unknown_bits) % SPECIALISED_MULTIPLE == 0 ||
           fail_input(error,
                      "Triton compiled this entry for multiples of %d, and compiles another for other values",
                      SPECIALISED_MULTIPLE);
}

static gboolean
fail_count(const TritonEntry *triton, const char *kernel, unsigned n_given, GError **error)
{
    const TritonSignature *signature = triton->signature;
    g_autoptr(GString) lines = g_string_new(NULL);
    bool has_descriptor = false;

    for (unsigned i = 0; i < signature->arguments->len; i++) {
        TritonArgument argument = g_array_index(signature->arguments, TritonArgument, i);
        const TritonParameter *parameter = triton_parameter(signature, argument.first_parameter);

        has_descriptor |= argument.rank > 0;
        if (argument.rank > 0)
            g_string_append_printf(lines, "\n%4u  %s: a descriptor of %s", i + 1, parameter->name,
                                   counted(argument.rank, "dimension").text);
        else if (triton->ttgir != NULL)
            g_string_append_printf(
                lines, "\n%4u  %s: %s%s", i + 1, parameter->name, parameter->type,
                parameter->is_multiple_of_16 && parameter->type[0] != '*' ? ", a multiple of 16" : "");
    }
    return fail_input(error,
                      "--args gives %s, and %.120s takes %u%s%s\n"
                      "Triton leaves out constexprs, None and integers that were 1. Each of the others is a "
                      "number, ? (unknown), _ (a tensor), or @FILE or random(COUNT,LOW..HIGH) (a tensor with "
                      "contents).%s",
                      counted(n_given, "argument").text, kernel, signature->arguments->len,
                      lines->len > 0 ? ":" : ".", lines->str,
                      has_descriptor ? " A descriptor is _, or has its tensor's shape: descriptor(2048x1024)."
                                     : "");
}

/* Messages count the entries that the user typed, of which one may fill several parameters. */
static const char *
label_argument(LaunchSetup *setup, const TritonArgument *argument, unsigned number, const char *name)
{
    for (unsigned i = 0; i < argument->n_parameters; i++) {
        char **label = &setup->parameter_labels[argument->first_parameter + i];

        *label = *name != '\0' ? g_strdup_printf("argument %u (%s)", number, name)
                               : g_strdup_printf("argument %u", number);
    }
    return setup->parameter_labels[argument->first_parameter];
}

static gboolean
apply_argument(Target target, const TritonArgument *argument, const TensorMap *map, unsigned number,
               const char *entry, GError **error)
{
    static const TritonParameter scratch_pointer = { "scratch memory", "*i8" };
    const TritonSignature *signature = target.options->triton->signature;
    const TritonParameter *parameter = argument->first_parameter < signature->parameters->len
                                           ? triton_parameter(signature, argument->first_parameter)
                                           : &scratch_pointer;

    target = target_for_parameter(&target, argument->first_parameter);
    target.label = label_argument(target.setup, argument, number, parameter->name);
    if (argument->rank > 0 ? descriptor_apply(&target, argument, map, entry, error)
                           : apply_parameter(target, parameter, entry, error))
        return TRUE;

    g_autofree char *shown = name_abridged(entry, MAX_SHOWN_ENTRY_BYTES);

    g_prefix_error(error, "%s is '%s': ", target.label, shown);
    return FALSE;
}

gboolean
triton_arguments_apply(const ArgumentOptions *options, LaunchSetup *setup, GArray *notes, GError **error)
{
    const TritonSignature *signature = options->triton->signature;
    const TritonMetadata *metadata = options->triton->metadata;
    g_auto(GStrv) entries = entries_split(options->text != NULL ? options->text : "");
    unsigned n_given = g_strv_length(entries), n_parameters = signature->parameters->len;
    bool gives_parameters = n_given >= n_parameters; /* a descriptor's shape and strides, one by one */

    for (unsigned i = 0; i < n_given; i++)
        gives_parameters &= !entry_is_descriptor(entries[i]);

    unsigned n_visible = gives_parameters ? n_parameters : signature->arguments->len;
    const Target target = { .options = options, .setup = setup, .notes = notes };

    if (n_given != n_visible && n_given != n_visible + metadata->n_scratch_pointers)
        return fail_count(options->triton, setup->listing->function->name, n_given, error);
    setup->parameter_labels = g_new0(char *, n_parameters + metadata->n_scratch_pointers + 1);
    for (unsigned i = 0, parameter = 0, n_maps = 0; i < n_visible + metadata->n_scratch_pointers; i++) {
        TritonArgument argument = i < n_visible && !gives_parameters
                                      ? g_array_index(signature->arguments, TritonArgument, i)
                                      : (TritonArgument){ .first_parameter = parameter, .n_parameters = 1 };
        const TensorMap *map = argument.has_map && n_maps < metadata->maps->len
                                   ? &g_array_index(metadata->maps, TensorMap, n_maps++)
                                   : NULL;
        const char *entry = i < n_given ? entries[i] : metadata->scratch_bytes[i - n_visible] > 0 ? "_" : "0";

        if (!apply_argument(target, &argument, map, i + 1, entry, error))
            return FALSE;
        parameter += argument.n_parameters;
    }
    return TRUE;
}
