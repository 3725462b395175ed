/* A fix as code to paste. The C is a declaration and a macro that stands for the old subscripts, which a
 * layout file accepts as well as a kernel. */
#include "fix/candidate.h"

#include "base/wording.h"
#include "fix/tile_operations.h"

#include <string.h>

enum {
    WMMA_ALIGNMENT_BYTES = 32, /* the CUDA Programming Guide asks this of the pointer */
};

typedef struct {
    const Workload *workload;
    const Candidate *candidate;
    const Array *array; /* afterwards */
    char *name;         /* an identifier */
    bool has_elements;  /* else the code works on byte offsets */
    /* The map, on elements where it moves whole ones: */
    IndexMap map;
    uint32_t unit_bytes;
    bool pads_axes;
    bool pads_wmma_rows;
    bool is_swizzle;
    CuteSwizzle swizzle;
} FixTerms;

/* Triton's terms for a swizzle that keeps every element in its row: the column, in vectors of `vec`, is XORed
 * with row / per_phase % max_phase. */
typedef struct {
    uint32_t vec, per_phase, max_phase;
} RowSwizzle;

static char *
identifier_for(const Region *region)
{
    if (!region->named)
        return g_strdup_printf("tile_%x", region->array->base_bytes);

    GString *name = g_string_new(g_ascii_isdigit(region->array->name[0]) ? "_" : "");

    g_string_append(name, region->array->name);
    g_string_replace(name, "->", "_", 0);
    g_string_replace(name, "]", "", 0);
    return g_strcanon(g_string_free(name, FALSE), G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
}

/* How the code refers to the array. */
static const char *
expression_for(const FixTerms *terms)
{
    return terms->array->storage == STORAGE_MEMBER ? terms->array->name : terms->name;
}

static uint32_t
columns_of(const Array *array)
{
    return array->shape[array->rank - 1];
}

static bool
moves_elements(const FixTerms *terms)
{
    return terms->has_elements && terms->unit_bytes == terms->array->element_bytes;
}

static bool
is_declared(const FixTerms *terms)
{
    return terms->has_elements && terms->workload->region->named;
}

static bool
as_row_swizzle(const FixTerms *terms, RowSwizzle *found)
{
    CuteSwizzle swizzle = terms->swizzle;
    uint32_t columns = columns_of(terms->array);
    int column_bits = __builtin_ctz(columns);

    if (!terms->is_swizzle || !moves_elements(terms) || terms->candidate->row_bytes == 0 ||
        candidate_has_boxes(terms->candidate) || columns != 1U << column_bits ||
        swizzle.base + swizzle.bits > column_bits || swizzle.base + swizzle.shift < column_bits)
        return false;
    *found = (RowSwizzle){ 1U << swizzle.base, 1U << (swizzle.base + swizzle.shift - column_bits),
                           1U << swizzle.bits };
    return terms->array->rank == 2 ||
           terms->array->shape[terms->array->rank - 2] % (found->per_phase * found->max_phase) == 0;
}

/* The length of a row under a skew that treats all rows alike, and so needs only the column; else 0. Code
 * that finds rows by its own arithmetic needs the map of the flat index instead. */
static uint32_t
skewed_columns(const FixTerms *terms)
{
    uint32_t columns = columns_of(terms->array);

    if (terms->map.kind != INDEX_MAP_SKEW || !moves_elements(terms) || terms->candidate->row_bytes == 0 ||
        (terms->workload->rows_are_fixed && !terms->pads_wmma_rows))
        return 0;
    for (unsigned i = 0; i < terms->map.n_terms; i++) {
        if (columns % terms->map.skew[i].every != 0)
            return 0;
    }
    return index_map_extent(&terms->map, columns);
}

static char *
count_units(const FixTerms *terms, uint32_t count)
{
    if (moves_elements(terms))
        return g_strdup(counted(count, "element").text);
    return g_strdup_printf("%u B", count * terms->unit_bytes);
}

static void
append_map_title(GString *title, const FixTerms *terms)
{
    const IndexMap *map = &terms->map;
    g_autofree char *spelling = index_map_spelling(map);
    g_autofree char *table = count_units(terms, map->table);

    for (unsigned i = 0; map->kind == INDEX_MAP_SKEW && i < map->n_terms; i++) {
        g_autofree char *by = count_units(terms, map->skew[i].by);
        g_autofree char *every = count_units(terms, map->skew[i].every);

        g_string_append_printf(title, "%s %s after every %s", i == 0 ? "skip" : ", and", by, every);
    }
    if (terms->candidate->tma_bytes == CHUNK_BYTES)
        g_string_append(title, "cut the rows into unswizzled boxes of 16 B");
    else if (terms->candidate->tma_bytes != 0)
        g_string_append_printf(title, "use the hardware's %u B swizzle", terms->candidate->tma_bytes);
    else if (map->kind == INDEX_MAP_XOR)
        g_string_append_printf(title, "%s %s", terms->is_swizzle ? "swizzle by" : "map the index bits by",
                               spelling);
    if (map->kind == INDEX_MAP_XOR && terms->candidate->tma_bytes == 0 && !moves_elements(terms))
        g_string_append_printf(title, terms->unit_bytes == 1 ? " on byte offsets" : " on units of %u B",
                               terms->unit_bytes);
    if (map->kind == INDEX_MAP_INTERLEAVE)
        g_string_append_printf(title, "interleave tables of %s, each in banks of its own", table);
    if (map->kind == INDEX_MAP_COPIES)
        g_string_append_printf(title, "keep %u copies of this read-only table, each in banks of its own",
                               map->ways);
}

static char *
describe_swizzle_change(const Candidate *candidate)
{
    CuteSwizzle old = candidate->replaced, new = candidate->replacement;

    if (new.bits == 0)
        return g_strdup_printf("drop the code's present swizzle, Sw<%d,%d,%d> on byte offsets", old.bits,
                               old.base, old.shift);
    return g_strdup_printf(
        "use Sw<%d,%d,%d> on byte offsets in place of the code's present swizzle, Sw<%d,%d,%d>", new.bits,
        new.base, new.shift, old.bits, old.base, old.shift);
}

static char *
write_title(const FixTerms *terms)
{
    const Array *before = terms->workload->region->array;
    int64_t pad = (int64_t) columns_of(terms->array) - columns_of(before);

    if (terms->pads_wmma_rows)
        return g_strdup_printf("pad each row by %s", counted(terms->map.skew[0].by, "element").text);

    GString *title = g_string_new(NULL);

    if (before->mapping != NULL && terms->map.kind == INDEX_MAP_PLAIN && terms->candidate->tma_bytes == 0)
        g_string_append(title,
                        terms->workload->strides != NULL ? "drop the swizzle" : "drop the present layout");
    if (pad < 0 && skewed_columns(terms) != 0) {
        g_string_append(title, "spread each row's padding along it: ");
        pad = 0;
    }
    if (pad != 0)
        g_string_append_printf(title, "%s%s each row by %s", title->len > 0 ? " and " : "",
                               pad > 0 ? "pad" : "shorten",
                               counted(ABS(pad), before->element_type != NULL ? "element" : "byte").text);
    if (pad < 0 && terms->map.kind != INDEX_MAP_PLAIN)
        g_string_append(title, " of padding, then ");
    append_map_title(title, terms);
    return g_string_free(title, FALSE);
}

/* Unsigned, so that dividing a signed index by a power of two is one shift. */
static void
append_scaled(GString *code, const char *operation, uint32_t factor)
{
    if (factor != 1)
        g_string_append_printf(code, " %s %u%s", operation, factor, *operation == '*' ? "" : "u");
}

void
append_xor_term(GString *code, XorTerm term, const char *i)
{
    if (term.shift == 0)
        g_string_append_printf(code, " ^ (%s & 0x%x)", i, term.mask);
    else
        g_string_append_printf(code, " ^ ((%s %s %d) & 0x%x)", i, term.shift > 0 ? ">>" : "<<",
                               ABS(term.shift), term.mask);
}

void
append_index_map(GString *code, const IndexMap *map, const char *i)
{
    if (map->kind == INDEX_MAP_INTERLEAVE || map->kind == INDEX_MAP_COPIES) {
        g_string_append_printf(code, "(%s", i);
        if (map->kind == INDEX_MAP_INTERLEAVE)
            g_string_append_printf(code, " %% %uu", map->table);
        append_scaled(code, "/", map->run);
        if (map->kind == INDEX_MAP_INTERLEAVE)
            g_string_append_printf(code, " * %u + %s / %uu)", map->ways, i, map->table);
        else
            g_string_append_printf(code, " * %u + (copy) %% %uu)", map->ways, map->ways);
        if (map->run != 1)
            g_string_append_printf(code, " * %u + %s %% %uu", map->run, i, map->run);
        return;
    }
    g_string_append(code, i);
    for (unsigned t = 0; t < map->n_terms; t++) {
        XorTerm term = map->xor_terms[t];

        if (map->kind == INDEX_MAP_SKEW) {
            g_string_append_printf(code, " + %s / %uu", i, map->skew[t].every);
            append_scaled(code, "*", map->skew[t].by);
        } else {
            append_xor_term(code, term, i);
        }
    }
}

/* A macro's parameter would replace an array of the same name. */
static const char *
subscript_name(const FixTerms *terms, unsigned axis)
{
    static const char *const usual[] = { "i", "plane", "row", "col", NULL };
    static const char *const numbered[MAX_ARRAY_RANK] = { "i0", "i1", "i2", "i3", "i4", "i5", "i6", "i7" };
    unsigned rank = terms->array->rank;

    if (rank > 3 || g_strv_contains(usual, terms->name))
        return numbered[axis];
    return usual[rank == 1 ? 0 : axis + 4 - rank];
}

static void
append_element_type(GString *code, const FixTerms *terms)
{
    const char *type = moves_elements(terms) ? terms->array->element_type
                       : g_str_has_prefix(terms->array->element_type, "volatile ") ? "volatile char"
                                                                                   : "char";
    bool has_no_name = g_str_equal(type, "struct") || g_str_equal(type, "union");

    g_string_append_printf(code, "%s%s", type,
                           has_no_name                   ? " { /* its members */ } "
                           : g_str_has_suffix(type, "*") ? ""
                                                         : " ");
}

static uint32_t
alignment_to_declare(const FixTerms *terms, uint32_t element_bytes)
{
    uint32_t needed_bytes = terms->candidate->tma_bytes != 0   ? 8 * terms->candidate->tma_bytes
                            : terms->workload->descriptor      ? BANK_ROW_BYTES
                            : terms->workload->wmma.is_operand ? WMMA_ALIGNMENT_BYTES
                                                               : terms->workload->vector_bytes;

    return MAX(terms->array->alignment_bytes, needed_bytes > element_bytes ? needed_bytes : 0);
}

/* The struct's other members, or the buffer's other pieces, are not known here, so this is only a comment. */
static void
append_inner_declaration(GString *code, const FixTerms *terms, uint32_t columns)
{
    const Array *array = terms->array;
    bool is_member = array->storage == STORAGE_MEMBER, has_rows = columns != 0 && array->rank > 1;
    const char *own_name = array->name + strlen(array->name);

    while (own_name > array->name && own_name[-1] != '.' && own_name[-1] != '>')
        own_name--;
    g_string_append(code, is_member ? "// Declare the member as " : "// Declare the pointer as ");
    append_element_type(code, terms);
    if (is_member)
        g_string_append_printf(code, "%s[%u]", own_name,
                               columns == 0
                                   ? array->size_bytes / (moves_elements(terms) ? array->element_bytes : 1)
                               : array->rank > 1 ? array->shape[0]
                                                 : columns);
    else
        g_string_append_printf(code, has_rows ? "(*%s)" : "*%s", own_name);
    for (unsigned axis = 1; has_rows && axis < array->rank; axis++)
        g_string_append_printf(code, "[%u]", axis + 1 < array->rank ? array->shape[axis] : columns);
    if (terms->workload->descriptor || terms->workload->vector_bytes > array->element_bytes)
        g_string_append_printf(code, ", aligned to %u B", alignment_to_declare(terms, 0));
    g_string_append(code, ".\n");
    if (!is_member && terms->candidate->bytes_added > 0)
        g_string_append_printf(code,
                               "// Move the pieces after it, and the launch's shared size, up by %u B.\n",
                               shift_above_bytes(terms->candidate->bytes_added));
}

/* With no `columns`, the array is flat. If the fix splits elements, it becomes an array of bytes. */
static void
append_declaration(GString *code, const FixTerms *terms, uint32_t columns)
{
    const Array *array = terms->array;
    uint32_t element_bytes = moves_elements(terms) ? array->element_bytes : 1;
    uint32_t alignment = alignment_to_declare(terms, element_bytes);
    bool is_dynamic = array->storage == STORAGE_EXTERN ||
                      (array->size_bytes > STATIC_SHARED_LIMIT_BYTES && terms->workload->may_become_extern);

    g_string_append(code, is_dynamic ? "extern __shared__ " : "__shared__ ");
    if (alignment != 0)
        g_string_append_printf(code, "__align__(%u) ", alignment);
    append_element_type(code, terms);
    g_string_append_printf(code, "%s[", terms->name);
    if (!is_dynamic)
        g_string_append_printf(code, "%u",
                               columns == 0 ? array->size_bytes / element_bytes : array->shape[0]);
    for (unsigned axis = 1; columns != 0 && axis < array->rank; axis++)
        g_string_append_printf(code, "][%u", axis + 1 < array->rank ? array->shape[axis] : columns);
    g_string_append(code, "];");
    if (is_dynamic)
        g_string_append_printf(code, " // %u B; all extern arrays start at one address", array->size_bytes);
    else if (array->storage == STORAGE_UNKNOWN)
        g_string_append(code, " // keep any extern or alignment that it has");
    g_string_append_c(code, '\n');
}

static void
append_macro_head(GString *code, const FixTerms *terms, const char *more_parameters)
{
    g_string_append_printf(code, "#define %s_at(", terms->name);
    for (unsigned axis = 0; axis < terms->array->rank; axis++)
        g_string_append_printf(code, "%s%s", axis > 0 ? ", " : "", subscript_name(terms, axis));
    g_string_append_printf(code, "%s) %s", more_parameters, expression_for(terms));
}

static void
append_macro_up_to_column(GString *code, const FixTerms *terms)
{
    append_macro_head(code, terms, "");
    for (unsigned axis = 0; axis + 1 < terms->array->rank; axis++)
        g_string_append_printf(code, "[%s]", subscript_name(terms, axis));
}

static void
append_row_skew(GString *code, const FixTerms *terms)
{
    g_autofree char *column = g_strdup_printf("(%s)", subscript_name(terms, terms->array->rank - 1));

    append_macro_up_to_column(code, terms);
    g_string_append_c(code, '[');
    append_index_map(code, &terms->map, column);
    g_string_append(code, "]\n");
}

static void
append_row_swizzle(GString *code, const FixTerms *terms, RowSwizzle swizzle)
{
    unsigned rank = terms->array->rank;

    g_assert(rank >= 2);
    append_macro_up_to_column(code, terms);
    g_string_append_printf(code, "[(%s) ^ ((%s)", subscript_name(terms, rank - 1),
                           subscript_name(terms, rank - 2));
    append_scaled(code, "/", swizzle.per_phase);
    append_scaled(code, "%", swizzle.max_phase);
    append_scaled(code, "*", swizzle.vec);
    g_string_append(code, ")]\n");
}

static uint32_t
stride_of(const FixTerms *terms, unsigned axis)
{
    uint32_t stride = axis_stride(terms->array, axis);

    return terms->pads_axes ? index_map_apply(&terms->map, stride, 0) : stride;
}

/* The row-major index; in TMA's boxes, that within them. */
static void
append_flat_index(GString *code, const FixTerms *terms)
{
    const Array *array = terms->array;
    uint32_t box =
        candidate_has_boxes(terms->candidate) ? terms->candidate->tma_bytes / array->element_bytes : 0;

    for (unsigned axis = 0; axis < array->rank; axis++) {
        const char *subscript = subscript_name(terms, axis);
        uint32_t stride = stride_of(terms, axis);

        g_string_append_printf(code, "%s(%s)", axis > 0 ? " + " : "", subscript);
        if (box != 0 && axis + 1 == array->rank)
            g_string_append_printf(code, " / %uu * %u + (%s) %% %uu", box, box * array->shape[axis - 1],
                                   subscript, box);
        else
            append_scaled(code, "*", box != 0 && axis + 2 == array->rank ? box : stride);
    }
}

static void
append_index_macro(GString *code, const FixTerms *terms, const char *more_parameters)
{
    g_string_append_printf(code, "#define %s_index(i%s) (", terms->name, more_parameters);
    append_index_map(code, &terms->map, "(i)");
    g_string_append(code, ")\n");
}

static void
append_padded_index(GString *code, const FixTerms *terms)
{
    g_string_append(code, "// Subscripts stay as they are. Only a flat index over the rows needs this:\n");
    append_index_macro(code, terms, "");
}

static void
append_element_macros(GString *code, const FixTerms *terms)
{
    const char *copy = terms->map.kind == INDEX_MAP_COPIES ? ", copy" : "";

    if (terms->workload->strides != NULL)
        g_string_append_printf(code, "// i is the offset of an element in %s.\n", terms->workload->strides);
    if (!terms->workload->region->named)
        g_string_append_printf(code,
                               "// i counts %s elements from the start of the tile, which then takes %u B.\n",
                               terms->array->element_type, terms->array->size_bytes);
    append_index_macro(code, terms, copy);
    if (terms->workload->strides != NULL || !terms->workload->region->named)
        return;
    append_macro_head(code, terms, copy);
    g_string_append_printf(code, "[%s_index(", terms->name);
    append_flat_index(code, terms);
    g_string_append_printf(code, "%s)]\n", copy);
}

static void
append_strided_macro(GString *code, const FixTerms *terms)
{
    append_macro_head(code, terms, "");
    g_string_append_c(code, '[');
    append_flat_index(code, terms);
    g_string_append(code, "]\n");
}

static void
explain_byte_macro(GString *code, const FixTerms *terms)
{
    if (is_declared(terms))
        g_string_append_printf(
            code, "// The field of type T at offset `byte` of %s becomes *(T *) (%s + %s_offset(byte)).\n",
            columns_of(terms->array) == columns_of(terms->workload->region->array) ? "the old array"
                                                                                   : "the shortened array",
            expression_for(terms), terms->name);
    else
        g_string_append_printf(
            code, "// byte is the present offset, after any swizzle, from 0x%x. The tile then takes %u B.\n",
            terms->array->base_bytes, terms->array->size_bytes);
}

static void
append_byte_macro(GString *code, const FixTerms *terms)
{
    g_autofree char *unit = g_strdup_printf("((byte) / %uu)", terms->unit_bytes);

    g_string_append_printf(code, "#define %s_offset(byte%s) (", terms->name,
                           terms->map.kind == INDEX_MAP_COPIES ? ", copy" : "");
    if (terms->unit_bytes == 1) {
        append_index_map(code, &terms->map, "(byte)");
    } else {
        g_string_append_c(code, '(');
        append_index_map(code, &terms->map, unit);
        g_string_append_printf(code, ") * %u + (byte) %% %uu", terms->unit_bytes, terms->unit_bytes);
    }
    g_string_append(code, ")\n");
}

/* Another extern array is the same memory, so its accesses must move too. */
static void
append_alias(GString *code, const FixTerms *terms, const Array *alias)
{
    uint32_t size_bytes = alias->element_bytes;
    bool moves_whole = alias->rank == 1 && terms->map.kind != INDEX_MAP_COPIES &&
                       index_map_run(&terms->map) * terms->unit_bytes % size_bytes == 0;

    if (moves_whole)
        g_string_append_printf(
            code, "#define %s_at(index) %s[%s_offset((index) * %u) / %u] // the same memory as %s\n",
            alias->name, alias->name, terms->name, size_bytes, size_bytes, terms->name);
    else
        g_string_append_printf(
            code, "// %s is the same memory as %s: its byte at offset `byte` moves to %s_offset(byte).\n",
            alias->name, terms->name, terms->name);
}

/* For a tile that is known only from its tensor map or descriptor, and so only in rows of bytes. */
static char *
write_tile_macros(const FixTerms *terms, GString *code)
{
    g_string_append_printf(code,
                           "// The offset from 0x%x of byte `col` of a row, in place of the present one.\n",
                           terms->array->base_bytes);
    append_index_macro(code, terms, "");
    g_string_append_printf(code, "#define %s_offset(%srow, col) %s_index(", terms->name,
                           terms->array->rank > 2 ? "plane, " : "", terms->name);
    append_flat_index(code, terms);
    g_string_append_c(code, ')');
    return g_string_free(code, FALSE);
}

static char *
write_c(const FixTerms *terms)
{
    GString *code = g_string_new(NULL);
    RowSwizzle row_swizzle;
    bool stays_in_rows = as_row_swizzle(terms, &row_swizzle);
    bool is_plain = terms->map.kind == INDEX_MAP_PLAIN && terms->workload->strides == NULL &&
                    !candidate_has_boxes(terms->candidate);

    if (!terms->workload->region->named && terms->array->rank > 1)
        return write_tile_macros(terms, code);

    if (terms->candidate->replaced.bits != 0)
        g_string_append(code, "// Edit the swizzle itself, or keep it and apply this to its result.\n");
    if (is_declared(terms))
        (terms->array->storage >= STORAGE_MEMBER ? append_inner_declaration : append_declaration)(
            code, terms, is_plain || stays_in_rows ? columns_of(terms->array) : skewed_columns(terms));
    if (stays_in_rows && terms->workload->rows_are_fixed)
        append_index_macro(code, terms, "");
    if (stays_in_rows)
        append_row_swizzle(code, terms, row_swizzle);
    else if (terms->pads_wmma_rows)
        append_padded_index(code, terms);
    else if (skewed_columns(terms) != 0)
        append_row_skew(code, terms);
    else if (terms->pads_axes)
        append_strided_macro(code, terms);
    else if (!moves_elements(terms))
        explain_byte_macro(code, terms);
    else if (!is_plain)
        append_element_macros(code, terms);
    if (!moves_elements(terms) || (terms->array->alias != NULL && !is_plain))
        append_byte_macro(code, terms);
    for (const Array *alias = terms->array->alias; alias != NULL && !is_plain; alias = alias->alias)
        append_alias(code, terms, alias);
    if (terms->map.kind == INDEX_MAP_COPIES)
        g_string_append_printf(code,
                               "// Read copy `lane`. To fill it, write copy `lane + k` for each k < %u.\n",
                               terms->map.ways);
    if (is_declared(terms) && terms->candidate->tma_bytes != 0)
        g_string_append_printf(
            code, "// In a layout file, keep the array and its subscripts, and give it layout(\"%s\").\n",
            terms->array->mapping);
    return g_strchomp(g_string_free(code, FALSE));
}

/* A padded layout keeps the old shape, with the new strides. */
static char *
cute_layout(const FixTerms *terms)
{
    const Array *array = terms->array;
    g_autoptr(GString) shape = g_string_new(NULL);
    g_autoptr(GString) strides = g_string_new(NULL);

    for (unsigned axis = 0; axis < array->rank; axis++) {
        uint32_t extent = MIN(array->shape[axis], terms->workload->region->array->shape[axis]);

        g_string_append_printf(shape, "%sInt<%u>", axis > 0 ? ", " : "", extent);
        g_string_append_printf(strides, "%sInt<%u>", axis > 0 ? ", " : "", stride_of(terms, axis));
    }
    return g_strdup_printf("Layout<Shape<%s>, Stride<%s>>{}", shape->str, strides->str);
}

static char *
cute_boxes(const FixTerms *terms)
{
    const Array *array = terms->array;
    unsigned box_bytes = terms->candidate->tma_bytes;
    g_autofree char *mode = box_bytes == CHUNK_BYTES ? g_strdup("INTER") : g_strdup_printf("SW%u", box_bytes);

    if (!terms->has_elements)
        return g_strdup_printf("tile_to_shape of GMMA::Layout_K_%s_Atom", mode);
    return g_strdup_printf("tile_to_shape(GMMA::Layout_K_%s_Atom<%s>{}, Shape<Int<%u>, Int<%u>>{})%s", mode,
                           array->element_type, array->shape[array->rank - 2], columns_of(array),
                           array->rank > 2 ? ", for each plane" : "");
}

static char *
write_cute(const FixTerms *terms)
{
    const char *mapping = terms->array->mapping;
    CuteSwizzle swizzle = terms->swizzle;
    g_autofree char *layout = cute_layout(terms);

    if (terms->candidate->kind == FIX_PADDING || terms->pads_axes)
        return g_steal_pointer(&layout);
    if (candidate_has_boxes(terms->candidate))
        return cute_boxes(terms);
    if (!terms->is_swizzle)
        return NULL;
    if (!moves_elements(terms))
        return g_strdup_printf("Swizzle<%d,%d,%d>, on byte offsets", swizzle.bits,
                               swizzle.base + __builtin_ctz(terms->unit_bytes), swizzle.shift);
    if (strchr(mapping, ':') != NULL)
        return g_strdup_printf("composition(Swizzle<%d,%d,%d>{}, layout), where layout is %s", swizzle.bits,
                               swizzle.base, swizzle.shift, strrchr(mapping, ' ') + 1);
    return g_strdup_printf("composition(Swizzle<%d,%d,%d>{}, %s)", swizzle.bits, swizzle.base, swizzle.shift,
                           layout);
}

static char *
write_tma(const FixTerms *terms)
{
    const Workload *workload = terms->workload;
    unsigned span_bytes = candidate_tma_mode(terms->candidate);

    if (workload->operand_uses->len > 0 && !workload->hardware.by_tensor_map &&
        !workload->hardware.is_unknown)
        return NULL;
    if (span_bytes == 0)
        return workload->descriptor ? g_strdup("CU_TENSOR_MAP_SWIZZLE_NONE") : NULL;

    GString *text = g_string_new("CU_TENSOR_MAP_SWIZZLE_");

    g_string_append_printf(text, span_bytes == CHUNK_BYTES ? "NONE" : "%uB", span_bytes);
    g_string_append_printf(text, ", with a box %u B wide and the tile aligned to %u B", span_bytes,
                           MATRIX_ROWS * span_bytes);
    if (candidate_has_boxes(terms->candidate))
        g_string_append_printf(text, "\n%u copies side by side, each %u B after the last in shared memory",
                               terms->candidate->row_bytes / span_bytes,
                               span_bytes * terms->array->shape[terms->array->rank - 2]);
    return g_string_free(text, FALSE);
}

char *
descriptor_code(const Workload *workload, const Fix *fix)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < workload->operand_uses->len; i++) {
        OperandUse use = g_array_index(workload->operand_uses, OperandUse, i);
        g_autoptr(GArray) moved = g_array_new(FALSE, FALSE, sizeof(TileOperand));

        if (op_is_bulk(use.op) || !move_operand((Move){ workload->region, fix }, use, moved))
            continue;

        const TileOperand *operand = &g_array_index(moved, TileOperand, 0);
        g_autofree char *line =
            g_strdup_printf("swizzle %s, leading byte offset %u, stride byte offset %u%s\n",
                            swizzle_name(operand->swizzle), operand->leading_bytes, operand->stride_bytes,
                            operand->transposed ? ", where it is MN-major" : "");

        if (strstr(text->str, line) == NULL)
            g_string_append(text, line);
    }
    return text->len > 0
               ? g_strconcat(text->str,
                             "the start address is that of the operand's first element, before the swizzle",
                             NULL)
               : NULL;
}

static char *
write_triton(const FixTerms *terms)
{
    RowSwizzle swizzle;

    if (!as_row_swizzle(terms, &swizzle))
        return NULL;
    return g_strdup_printf("vec = %u, perPhase = %u, maxPhase = %u", swizzle.vec, swizzle.per_phase,
                           swizzle.max_phase);
}

/* The other libraries' spellings describe a whole layout, so they are wrong for a map on top of a swizzle. */
static FixCode
code_over_a_swizzle(const FixTerms *terms)
{
    CuteSwizzle new = terms->candidate->replacement;

    if (terms->candidate->replaced.bits == 0)
        return (FixCode){ write_title(terms), write_c(terms) };
    return (FixCode){ describe_swizzle_change(terms->candidate), write_c(terms),
                      new.bits != 0
                          ? g_strdup_printf("Swizzle<%d,%d,%d>, on byte offsets, in place of the present one",
                                            new.bits, new.base, new.shift)
                          : NULL };
}

FixCode
candidate_code(const Workload *workload, const Candidate *candidate, const Array *array)
{
    g_autofree char *name = identifier_for(workload->region);
    /* The tiles in a buffer of bytes have types of their own, which are not known. */
    bool has_elements = array->element_type != NULL && (workload->region->named || array->element_bytes > 1);
    FixTerms terms = {
        workload, candidate, array, name, has_elements, candidate->map, candidate->unit_bytes
    };

    if (candidate->tma_bytes != 0) {
        CuteSwizzle on_elements = tma_swizzle(candidate->tma_bytes);

        on_elements.base -= __builtin_ctz(array->element_bytes);
        terms.map = index_map_swizzle(on_elements);
        terms.unit_bytes = array->element_bytes;
    }
    terms.pads_axes = candidate_only_pads_axes(workload, candidate);
    terms.pads_wmma_rows = candidate_pads_wmma_rows(workload, candidate);
    terms.is_swizzle = index_map_as_swizzle(&terms.map, &terms.swizzle);
    if (workload->looks_swizzled)
        return code_over_a_swizzle(&terms);
    return (FixCode){ write_title(&terms), write_c(&terms), write_cute(&terms), write_tma(&terms), NULL,
                      write_triton(&terms) };
}
