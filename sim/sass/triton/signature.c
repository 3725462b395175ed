/* tt.func public @add(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("x"(#loc)), %n: i32 loc("n"(#loc)))
 */
#include "sass/triton/signature.h"

#include "base/error.h"
#include "model/tensor_map.h"

#include <string.h>

enum {
    MAX_PARAMETERS = 1 << 15, /* CUDA allows 32,764 bytes of them */
};

static void
clear_parameter(void *data)
{
    g_free(((TritonParameter *) data)->name);
    g_free(((TritonParameter *) data)->type);
}

static TritonSignature *
signature_new(void)
{
    TritonSignature *signature = g_new(TritonSignature, 1);

    signature->parameters = g_array_new(FALSE, FALSE, sizeof(TritonParameter));
    signature->arguments = g_array_new(FALSE, FALSE, sizeof(TritonArgument));
    g_array_set_clear_func(signature->parameters, clear_parameter);
    return signature;
}

void
triton_signature_free(TritonSignature *signature)
{
    g_array_unref(signature->parameters);
    g_array_unref(signature->arguments);
    g_free(signature);
}

/* The first ',' or ')' outside brackets and strings, or NULL if the line has none. */
static const char *
declaration_end(const char *at)
{
    bool in_string = false;

    for (int depth = 0; *at != '\0' && *at != '\n'; at++) {
        in_string ^= *at == '"';
        if (in_string)
            continue;
        if (depth == 0 && (*at == ',' || *at == ')'))
            return at;
        depth += (strchr("([{<", *at) != NULL) - (strchr(")]}>", *at) != NULL);
    }
    return NULL;
}

/* The value's own name gets a number where two are alike, so that of the location goes first. */
static char *
read_name(const char *declaration)
{
    const char *location = strstr(declaration, " loc(\"");
    const char *name = location != NULL ? location + strlen(" loc(\"") : "";
    size_t length = strcspn(name, "\"");

    if (length > 0 && name[length] != '\0' && name[length + 1] != ':')
        return g_strndup(name, length);
    return g_strndup(declaration + 1, strcspn(declaration + 1, ":"));
}

static char *
read_type(const char *type)
{
    if (g_str_has_prefix(type, "!tt.tensordesc") || g_str_has_prefix(type, "!ttng.tensordesc"))
        return g_strdup("descriptor");
    if (!g_str_has_prefix(type, "!tt.ptr<"))
        return g_strndup(type, strcspn(type, " "));
    type += strlen("!tt.ptr<");
    return g_strdup_printf("*%.*s", (int) strcspn(type, ",>"), type);
}

static gboolean
add_parameter(TritonSignature *signature, const char *declaration, GError **error)
{
    const char *colon = strstr(declaration, ": ");

    if (declaration[0] != '%' || colon == NULL)
        return fail_input(error, "parameter %u is not written as %%NAME: TYPE",
                          signature->parameters->len + 1);
    if (signature->parameters->len == MAX_PARAMETERS)
        return fail_input(error, "the kernel has more than %d parameters", MAX_PARAMETERS);

    TritonParameter parameter = {
        .name = read_name(declaration),
        .type = read_type(colon + strlen(": ")),
        .is_multiple_of_16 = strstr(declaration, "tt.divisibility = 16 ") != NULL,
    };

    g_array_append_val(signature->parameters, parameter);
    return TRUE;
}

/* Steps over at most `most` parameters of this type, and returns how many there were. */
static unsigned
skip_parameters(const TritonSignature *signature, unsigned *next, const char *type, unsigned most)
{
    unsigned n = 0;

    for (; n < most && *next < signature->parameters->len; n++, (*next)++) {
        if (!g_str_equal(triton_parameter(signature, *next)->type, type))
            break;
    }
    return n;
}

static TritonArgument
argument_at(const TritonSignature *signature, unsigned first)
{
    const TritonParameter *head = triton_parameter(signature, first);
    TritonArgument descriptor = { .first_parameter = first,
                                  .has_map = g_str_equal(head->type, "descriptor") };
    unsigned next = first + 1, n_wide = 0;

    if (head->type[0] == '*') {
        n_wide = skip_parameters(signature, &next, "i64", 2 * MAX_TENSOR_RANK);
        descriptor.n_flags = skip_parameters(signature, &next, "i1", 2);
    }
    descriptor.rank = skip_parameters(signature, &next, "i32", MAX_TENSOR_RANK);

    bool has_strides = skip_parameters(signature, &next, "i64", descriptor.rank) == descriptor.rank;
    /* Without TMA, only the names tell a descriptor from a pointer and some numbers. */
    const char *last_name = triton_parameter(signature, next - 1)->name;
    bool is_one_name = g_str_has_prefix(last_name, head->name) && strchr(".", last_name[strlen(head->name)]);

    descriptor.n_parameters = next - first;
    if (descriptor.rank > 0 && has_strides &&
        (descriptor.has_map || (n_wide == 2 * descriptor.rank && is_one_name)))
        return descriptor;
    return (TritonArgument){ .first_parameter = first, .n_parameters = 1 };
}

static TritonSignature *
with_arguments(TritonSignature *signature)
{
    for (unsigned first = 0; first < signature->parameters->len;) {
        TritonArgument argument = argument_at(signature, first);

        g_array_append_val(signature->arguments, argument);
        first += argument.n_parameters;
    }
    return signature;
}

static gboolean
read_parameters(TritonSignature *signature, const char *ttgir, GError **error)
{
    const char *function = strstr(ttgir, "tt.func public @");
    const char *at = function != NULL ? strchr(function, '(') : NULL;

    if (at == NULL)
        return fail_input(error, "it declares no kernel (tt.func public)");
    while (*at != ')' && !g_str_has_prefix(at, "()")) {
        const char *end = declaration_end(++at);

        if (end == NULL)
            return fail_input(error, "the kernel's parameters are cut short");

        g_autofree char *declaration = g_strstrip(g_strndup(at, end - at));

        if (!add_parameter(signature, declaration, error))
            return FALSE;
        at = end;
    }
    return TRUE;
}

TritonSignature *
triton_signature_read(const char *ttgir, GError **error)
{
    g_autoptr(TritonSignature) signature = signature_new();

    return read_parameters(signature, ttgir, error) ? with_arguments(g_steal_pointer(&signature)) : NULL;
}

TritonSignature *
triton_signature_untyped(unsigned n_parameters)
{
    TritonSignature *signature = signature_new();

    for (unsigned i = 0; i < n_parameters; i++)
        g_array_append_vals(signature->parameters, &(TritonParameter){ g_strdup(""), g_strdup("") }, 1);
    return with_arguments(signature);
}
