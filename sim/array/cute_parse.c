/* Reads CuTe layouts, as CUTLASS and its Python DSL print them and as C++ spells them.
 * Documented: the print() overloads in CUTLASS's include/cute, and its atom/mma_traits_sm90_gmma.hpp. */
#include "array/cute.h"

#include "array/element_type.h"
#include "base/error.h"

#include <string.h>

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"

enum {
    MAX_QUOTED_CHARACTERS = 24,
};

typedef struct {
    const char *at;
    GError **error;
    unsigned n_forms; /* of C++, read so far */
} Reader;

/* A tuple without its nesting, which `outline` keeps: "(#(##))" for (4,(2,8)). */
typedef struct {
    int64_t leaves[MAX_CUTE_LEAVES];
    unsigned n_leaves;
    unsigned mode_end[MAX_CUTE_LEAVES];
    unsigned rank;
    char outline[MAX_CUTE_LEAVES * (2 * MAX_CUTE_NESTING + 1) + 2 * MAX_CUTE_NESTING + 1];
    unsigned outline_length;
} Tuple;

/* Passes over blanks, the "{}" that makes a value of a C++ type, and namespaces such as "cute::". */
static void
skip_noise(Reader *reader)
{
    for (;;) {
        size_t name_length = strspn(reader->at, NAME_CHARACTERS);

        if (g_ascii_isspace(*reader->at))
            reader->at++;
        else if (strncmp(reader->at, "{}", 2) == 0)
            reader->at += 2;
        else if (strncmp(reader->at + name_length, "::", 2) == 0)
            reader->at += name_length + 2;
        else
            return;
    }
}

static bool
comes_next(Reader *reader, const char *word)
{
    skip_noise(reader);
    return g_ascii_strncasecmp(reader->at, word, strlen(word)) == 0;
}

static bool
accept(Reader *reader, const char *word)
{
    if (!comes_next(reader, word))
        return false;
    reader->at += strlen(word);
    return true;
}

static gboolean
fail_expected(const Reader *reader, const char *what)
{
    if (*reader->at == '\0')
        return fail_input(reader->error, "the CuTe layout ends where %s should follow", what);
    g_autofree char *rest = g_utf8_make_valid(reader->at, strnlen(reader->at, MAX_QUOTED_CHARACTERS));
    return fail_input(reader->error, "in the CuTe layout, expected %s at '%s'", what, rest);
}

static gboolean
expect(Reader *reader, const char *word)
{
    if (accept(reader, word))
        return TRUE;
    g_autofree char *quoted = g_strdup_printf("'%s'", word);
    return fail_expected(reader, quoted);
}

/* integer = "_"? "-"? digit+ | "Int<" "-"? digit+ ">" */
static gboolean
read_integer(Reader *reader, int64_t *value)
{
    bool is_wrapped = accept(reader, "Int<") || accept(reader, "C<");

    accept(reader, "_");
    bool negative = accept(reader, "-");
    char *end = NULL;

    if (!g_ascii_isdigit(*reader->at))
        return fail_expected(reader, "a number");
    uint64_t magnitude = g_ascii_strtoull(reader->at, &end, 10);
    if (magnitude > MAX_CUTE_SIZE)
        return fail_expected(reader, "a number up to 2^31");
    reader->at = end;
    *value = negative ? -(int64_t) magnitude : (int64_t) magnitude;
    return !is_wrapped || expect(reader, ">");
}

/* Reads both or neither. */
static void
accept_integer_before(Reader *reader, const char *follower, int64_t *value)
{
    Reader trial = { .at = reader->at };
    int64_t found = 0;

    if (read_integer(&trial, &found) && accept(&trial, follower)) {
        *value = found;
        reader->at = trial.at;
    }
}

/* Reads what opens a tuple, and returns what will close it; or NULL. */
static const char *
accept_tuple_start(Reader *reader)
{
    static const char *const starts[] = { "(",      "Shape<",      "Stride<",     "Step<",
                                          "tuple<", "make_shape(", "make_stride(" };

    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        Reader trial = *reader;
        size_t name_length = strlen(starts[i]) - 1;
        g_autofree char *name = g_strndup(starts[i], name_length);

        if (accept(&trial, name) && accept(&trial, starts[i] + name_length)) {
            *reader = trial;
            return starts[i][name_length] == '(' ? ")" : ">";
        }
    }
    return NULL;
}

/* tuple = integer | "(" tuple ("," tuple)* ")", or the same in Shape<...> or make_shape(...) */
static gboolean
read_tuple(Reader *reader, Tuple *tuple, unsigned depth)
{
    const char *close = accept_tuple_start(reader);

    if (close == NULL) {
        if (tuple->n_leaves == MAX_CUTE_LEAVES)
            return fail_input(reader->error, "a CuTe shape may hold %d numbers at most", MAX_CUTE_LEAVES);
        tuple->outline[tuple->outline_length++] = '#';
        if (depth == 0)
            tuple->mode_end[tuple->rank++] = 1;
        return read_integer(reader, &tuple->leaves[tuple->n_leaves++]);
    }
    if (depth == MAX_CUTE_NESTING)
        return fail_input(reader->error, "a CuTe shape may nest %d deep at most", MAX_CUTE_NESTING);
    tuple->outline[tuple->outline_length++] = '(';
    do {
        if (!read_tuple(reader, tuple, depth + 1))
            return FALSE;
        if (depth == 0)
            tuple->mode_end[tuple->rank++] = tuple->n_leaves;
    } while (accept(reader, ","));
    tuple->outline[tuple->outline_length++] = ')';
    return expect(reader, close);
}

/* swizzle = ("Swizzle" | "Sw" | "S") "<" integer "," integer "," integer ">", after its "<" */
static gboolean
read_swizzle(Reader *reader, CuteSwizzle *swizzle)
{
    int64_t bits = 0, base = 0, shift = 0;

    if (!read_integer(reader, &bits) || !expect(reader, ",") || !read_integer(reader, &base) ||
        !expect(reader, ",") || !read_integer(reader, &shift) || !expect(reader, ">"))
        return FALSE;
    *swizzle = (CuteSwizzle){ MIN(bits, INT32_MAX), MIN(base, INT32_MAX), MIN(shift, INT32_MAX) };
    return cute_swizzle_check(*swizzle, reader->error);
}

static gboolean
check_pointer_bits(const Reader *reader, int64_t bits)
{
    return (bits >= 1 && bits <= 128 && (bits & (bits - 1)) == 0) ||
           fail_input(reader->error, "the width in smem_ptr[...] must be a power of two up to 128 bits");
}

/* pointer = ("smem_ptr[" integer "b](" address ")" "o")? */
static gboolean
read_pointer(Reader *reader, CuteLayout *layout)
{
    int64_t bits = 0;

    if (!accept(reader, "smem_ptr"))
        return TRUE;
    if (!expect(reader, "[") || !read_integer(reader, &bits) || !expect(reader, "b]") ||
        !expect(reader, "(") || !check_pointer_bits(reader, bits))
        return FALSE;
    layout->pointer_bits = bits;
    reader->at += strcspn(reader->at, ")");
    return expect(reader, ")") && expect(reader, "o");
}

/* origin = (("M_" bits "=")? integer "o")?
 * A slice of a swizzled layout shows which bits are static, and then the value: M_0|(288&304)=288. */
static void
read_origin(Reader *reader, CuteLayout *layout)
{
    if (accept(reader, "M_")) {
        reader->at += strspn(reader->at, G_CSET_DIGITS "|(&) ");
        accept(reader, "=");
    }
    accept_integer_before(reader, "o", &layout->origin);
}

/* modes = tuple ((":" | ",") (tuple | "LayoutLeft" | "LayoutRight"))? */
static gboolean
read_modes(Reader *reader, CuteLayout *layout)
{
    Tuple shape = { 0 }, strides = { 0 };
    int64_t size = 1;

    if (!read_tuple(reader, &shape, 0))
        return FALSE;
    bool has_strides = accept(reader, ":") || (reader->n_forms > 0 && accept(reader, ","));
    bool is_row_major = has_strides && (accept(reader, "LayoutRight") || accept(reader, "GenRowMajor"));

    has_strides &= !is_row_major && !accept(reader, "LayoutLeft") && !accept(reader, "GenColMajor");
    if (has_strides && !read_tuple(reader, &strides, 0))
        return FALSE;
    if (has_strides && strcmp(shape.outline, strides.outline) != 0)
        return fail_input(reader->error,
                          "the shape and the strides of the CuTe layout are nested differently");

    for (unsigned n = 0; n < shape.n_leaves; n++) {
        unsigned i = is_row_major ? shape.n_leaves - 1 - n : n;
        if (shape.leaves[i] < 1)
            return fail_input(reader->error, "every extent of a CuTe shape must be at least 1");
        layout->extent[i] = shape.leaves[i];
        layout->stride[i] = has_strides ? strides.leaves[i] : size;
        size *= shape.leaves[i];
        if (size > MAX_CUTE_SIZE)
            return fail_input(reader->error, "a CuTe layout may have 2^31 coordinates at most");
    }
    layout->rank = shape.rank;
    memcpy(layout->mode_end, shape.mode_end, sizeof layout->mode_end);
    return TRUE;
}

static bool
at_end(Reader *reader)
{
    skip_noise(reader);
    return *reader->at == '\0';
}

/* printed = pointer (swizzle (("o" | "_") pointer origin)?)? modes, or a swizzle alone */
static gboolean
read_printed(Reader *reader, CuteLayout *layout)
{
    if (!read_pointer(reader, layout))
        return FALSE;
    bool is_cpp = accept(reader, "Swizzle") || accept(reader, "Sw");

    if (!is_cpp && !accept(reader, "S<"))
        return read_modes(reader, layout);
    if ((is_cpp && !expect(reader, "<")) || !read_swizzle(reader, &layout->swizzle))
        return FALSE;
    if (at_end(reader))
        return TRUE;
    if (!accept(reader, "_") && !expect(reader, "o"))
        return FALSE;
    if (layout->pointer_bits == 0) {
        if (!read_pointer(reader, layout))
            return FALSE;
        layout->swizzles_bytes = layout->pointer_bits != 0;
    }
    layout->is_python_atom = !is_cpp && layout->pointer_bits == 0 && !comes_next(reader, "_") &&
                             layout->swizzle.base == 4 && layout->swizzle.shift == 3;
    read_origin(reader, layout);
    return read_modes(reader, layout);
}

static gboolean read_layout(Reader *reader, CuteLayout *layout);

/* composition = swizzle "," (offset ",")? layout, inside composition(...) or ComposedLayout<...> */
static gboolean
read_composition(Reader *reader, CuteLayout *layout)
{
    CuteSwizzle swizzle;
    int64_t origin = 0, pointer_bits = 0;

    if (!expect(reader, "Swizzle") || !expect(reader, "<") || !read_swizzle(reader, &swizzle) ||
        !expect(reader, ","))
        return FALSE;
    if (accept(reader, "smem_ptr_flag_bits")) {
        if (!expect(reader, "<") || !read_integer(reader, &pointer_bits) ||
            !check_pointer_bits(reader, pointer_bits) || !expect(reader, ">") || !expect(reader, ","))
            return FALSE;
    } else {
        accept_integer_before(reader, ",", &origin);
    }
    if (!read_layout(reader, layout))
        return FALSE;
    if (layout->swizzle.bits != 0 || layout->rank == 0)
        return fail_input(reader->error, "a CuTe layout may have one swizzle at most");
    layout->swizzle = swizzle;
    layout->origin = origin;
    layout->pointer_bits = pointer_bits;
    layout->swizzles_bytes = pointer_bits != 0;
    return TRUE;
}

/* Turns Step<_2,_1,_3>, which gives each mode its turn, into the modes in the order of their turns. */
static gboolean
read_order(Reader *reader, CuteTiling *tiling)
{
    Tuple turns = { .n_leaves = tiling->rank };

    if (accept(reader, ",")) {
        turns.n_leaves = 0;
        if (!read_tuple(reader, &turns, 0))
            return FALSE;
    }
    if (turns.n_leaves != tiling->rank)
        return fail_input(reader->error, "tile_to_shape's Step needs one number for each mode");
    for (unsigned mode = 0; mode < tiling->rank; mode++) {
        unsigned n_before = 0;

        for (unsigned other = 0; other < tiling->rank; other++)
            n_before += turns.leaves[other] < turns.leaves[mode] ||
                        (turns.leaves[other] == turns.leaves[mode] && other < mode);
        tiling->order[n_before] = mode;
    }
    return TRUE;
}

/* tiling = layout "," tuple ("," tuple)?, inside tile_to_shape(...) */
static gboolean
read_tiling(Reader *reader, CuteLayout *layout)
{
    Tuple shape = { 0 };

    if (!read_layout(reader, layout) || !expect(reader, ",") || !read_tuple(reader, &shape, 0))
        return FALSE;
    if (shape.n_leaves != shape.rank)
        return fail_input(reader->error, "write tile_to_shape's shape without nested modes");
    CuteTiling tiling = { .rank = shape.rank };

    memcpy(tiling.shape, shape.leaves, sizeof tiling.shape);
    return read_order(reader, &tiling) && cute_tile_to_shape(layout, &tiling, reader->error);
}

/* atom = ("K" | "MN") "_" ("INTER" | "SW" integer) "_Atom" "<" type, after "Layout_" */
static gboolean
read_atom(Reader *reader, CuteLayout *layout)
{
    bool is_k_major = accept(reader, "K_");
    int64_t span_bytes = 16;
    ElementType element;

    if ((!is_k_major && !expect(reader, "MN_")) ||
        (!accept(reader, "INTER") && (!expect(reader, "SW") || !read_integer(reader, &span_bytes))) ||
        !expect(reader, "_Atom") || !expect(reader, "<"))
        return FALSE;
    skip_noise(reader);
    size_t length = strspn(reader->at, NAME_CHARACTERS);
    g_autofree char *type = g_strndup(reader->at, length);

    if (!is_swizzle_span(span_bytes))
        return fail_input(reader->error, "CuTe's atoms are INTER, SW32, SW64 and SW128");
    if (!element_type_find(type, &element) || 16 % element.size_bytes != 0)
        return fail_expected(reader, "an element type, such as half_t");
    reader->at += length;
    *layout = cute_core_matrix(span_bytes, 8 * element.size_bytes, is_k_major);
    return TRUE;
}

/* The C++ forms, each with what stands between its brackets. */
static const struct {
    const char *name, *open, *close;
    gboolean (*read)(Reader *reader, CuteLayout *layout);
} cpp_forms[] = {
    { "decltype", "(", ")", read_layout },
    { "composition", "(", ")", read_composition },
    { "make_composed_layout", "(", ")", read_composition },
    { "ComposedLayout", "<", ">", read_composition },
    { "tile_to_shape", "(", ")", read_tiling },
    { "make_layout", "(", ")", read_modes },
    { "Layout_", "", ">", read_atom },
    { "Layout", "<", ">", read_modes },
};

static gboolean
read_layout(Reader *reader, CuteLayout *layout)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cpp_forms); i++) {
        if (!accept(reader, cpp_forms[i].name))
            continue;
        if (++reader->n_forms > MAX_CUTE_NESTING)
            return fail_input(reader->error, "a CuTe layout may nest %d deep at most", MAX_CUTE_NESTING);
        return expect(reader, cpp_forms[i].open) && cpp_forms[i].read(reader, layout) &&
               expect(reader, cpp_forms[i].close);
    }
    return read_printed(reader, layout);
}

gboolean
cute_parse(const char *text, CuteLayout *layout, GError **error)
{
    Reader reader = { .at = text, .error = error };

    *layout = (CuteLayout){ 0 };
    if (!read_layout(&reader, layout) || !cute_check_byte_swizzle(layout, error))
        return FALSE;
    return at_end(&reader) || fail_expected(&reader, "the end");
}
