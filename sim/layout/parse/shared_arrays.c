/* __shared__ variables, and where they lie. */
#include "layout/parse/parser.h"

enum {
    SWIZZLE_ALIGNMENT_BYTES = 1024, /* TMA's widest pattern repeats at this distance */
};

/* As C would declare it, since a fix is printed as code. */
static const char *
spell_type(Parser *p, const Type *type, bool is_volatile)
{
    const Type *target = type->kind == TYPE_POINTER ? type->target : type;
    bool has_name = target->kind != TYPE_POINTER && target->kind != TYPE_ARRAY;

    return unit_printf(p->unit, "%s%s%s", is_volatile ? "volatile " : "", has_name ? target->name : "void",
                       target != type ? " *" : "");
}

static void
describe_shape(Array *record, const Type *type)
{
    for (; type->kind == TYPE_ARRAY && record->rank < MAX_ARRAY_RANK; type = type->target)
        record->shape[record->rank++] = type->length;
    if (record->rank == 0)
        record->shape[record->rank++] = 1;
    record->element_bytes = type->size_bytes;
}

/* Outside a string the width may be a name, which --sweep can vary. */
static const char *
parse_box_width(Parser *p)
{
    expect(p, "(");
    int64_t bytes = parse_constant_between(p, "the width of a box", 1, BANK_ROW_BYTES);

    expect(p, ")");
    return unit_printf(p->unit, "boxes(%" G_GINT64_FORMAT ")", bytes);
}

/* attribute = "layout" "(" (string | "boxes" "(" constant ")") ")" */
static void
parse_mapping(Parser *p, SharedArray *array)
{
    array->attribute = array->end = peek(p, 0);
    if (!take_if(p, "layout"))
        return;
    expect(p, "(");
    array->record.mapping = take_if(p, "boxes") ? parse_box_width(p) : expect_string(p);
    expect(p, ")");
    array->end = peek(p, 0);
    if (array->is_unsized)
        parser_fail(p, array->attribute,
                    "an array with a layout(...) needs its extent; write it in the brackets");
}

static void
apply_mapping(Parser *p, SharedArray *array)
{
    g_autoptr(GError) error = NULL;

    if (array->record.mapping == NULL || unit_failed(p->unit))
        return;
    array->mapping = mapping_new(&array->record, &error);
    if (array->mapping == NULL)
        parser_fail(p, array->attribute, "%s", error->message);
    else
        array->record.size_bytes = mapping_size_bytes(array->mapping);
}

/* As in CUDA, all unsized arrays are one, even once the first has been given an extent for its layout(...),
 * and a function that is called twice has its arrays once. */
static Variable *
find_same_array(const Parser *p, const Declarator *declarator, bool is_unsized)
{
    for (unsigned i = 0; i < p->program->arrays->len; i++) {
        Variable *known = p->program->arrays->pdata[i];

        if (is_unsized
                ? known->shared->is_unsized || (known->shared->is_extern && known->shared->mapping != NULL)
                : known->name == declarator->name && known->type->size_bytes == declarator->type->size_bytes)
            return known;
    }
    return NULL;
}

static void
refuse_size(Parser *p, const Token *name, uint64_t end_bytes)
{
    parser_fail(p, name, "with '%s' the arrays take %" G_GUINT64_FORMAT " B, and shared memory ends at %d B",
                name->text, end_bytes, SHARED_LIMIT_BYTES);
}

static Variable *
add_array(Parser *p, const Declarator *declarator, SharedArray *array)
{
    Variable *variable = new_variable(p, declarator->name, declarator->type);

    array->record.name = declarator->name->text;
    for (unsigned n = p->program->arrays->len; g_hash_table_contains(p->array_names, array->record.name); n++)
        array->record.name = unit_printf(p->unit, "%s_%u", declarator->name->text, n + 1);
    g_hash_table_insert(p->array_names, (char *) array->record.name, variable);
    variable->shared = array;
    g_ptr_array_add(p->program->arrays, variable);
    if (p->program->arrays->len > MAX_ARRAYS)
        unit_fail_finally(p->unit, declarator->name, "a layout may have %d shared arrays at most",
                          MAX_ARRAYS);
    p->shared_bytes += array->logical_bytes;
    if (p->shared_bytes > SHARED_LIMIT_BYTES)
        refuse_size(p, declarator->name, p->shared_bytes);
    apply_mapping(p, array);
    return variable;
}

static void
add_alias(Array *first, Array *alias, const char *name)
{
    Array *last = first;

    for (unsigned n = 0; !g_str_equal(last->name, name) && n < MAX_ARRAYS;
         n++, last = (Array *) last->alias) {
        if (last->alias == NULL) {
            alias->name = name;
            last->alias = alias;
        }
    }
}

void
declare_shared(Parser *p, const Specifiers *specifiers, const Declarator *declarator)
{
    const Type *type = declarator->type;
    SharedArray *array = unit_make(p->unit, SharedArray);

    array->is_extern = specifiers->is_extern;
    array->is_unsized = type->kind == TYPE_ARRAY && type->length == 0;
    if (array->is_unsized && !specifiers->is_extern)
        parser_fail(p, declarator->name, "give '%s' an extent, or declare it extern __shared__",
                    declarator->name->text);
    if (size_of(p, array->is_unsized ? type->target : type, declarator->name) > SHARED_LIMIT_BYTES)
        parser_fail(p, declarator->name, "'%s' takes %" G_GUINT64_FORMAT " B, and shared memory ends at %d B",
                    declarator->name->text, MAX(type->size_bytes, type_innermost(type)->size_bytes),
                    SHARED_LIMIT_BYTES);
    array->logical_bytes = array->record.size_bytes = type->size_bytes;
    array->record.alignment_bytes = MAX(specifiers->alignment_bytes, declarator->alignment_bytes);
    array->alignment_bytes = MAX(type->alignment_bytes, array->record.alignment_bytes);
    array->record.storage = specifiers->is_extern ? STORAGE_EXTERN : STORAGE_STATIC;
    array->open = declarator->open;
    array->close = declarator->close;
    describe_shape(&array->record, type);
    array->record.element_type = spell_type(p, type_innermost(type), specifiers->is_volatile);
    parse_mapping(p, array);
    if (next_is(p, "="))
        parser_fail(p, peek(p, 0),
                    "a __shared__ variable cannot be initialised; a table of indices is a plain array");

    Variable *variable = find_same_array(p, declarator, array->is_unsized);

    if (variable != NULL && array->is_unsized)
        add_alias(&variable->shared->record, &array->record, declarator->name->text);

    Expression place =
        variable_place(p, variable != NULL ? variable : add_array(p, declarator, array), declarator->name);
    place.type = type;
    declare_symbol(p, declarator->name, (Symbol){ .operand = place });
}

static int
compare_unsized_last(const void *a, const void *b)
{
    return (*(Variable *const *) a)->shared->is_unsized - (*(Variable *const *) b)->shared->is_unsized;
}

void
place_shared_arrays(Parser *p)
{
    ParsedLayout *program = p->program;
    uint64_t end_bytes = 0;

    g_ptr_array_sort(program->arrays, compare_unsized_last);
    for (unsigned i = 0; i < program->arrays->len && !unit_failed(p->unit); i++) {
        const Variable *variable = program->arrays->pdata[i];
        SharedArray *array = variable->shared;
        uint32_t alignment_bytes =
            array->mapping != NULL && (mapping_tma_bytes(array->mapping) != 0 || program->has_tiles)
                ? SWIZZLE_ALIGNMENT_BYTES
                : BANK_ROW_BYTES;
        uint64_t base_bytes = round_up(end_bytes, MAX(alignment_bytes, array->alignment_bytes));

        if (array->is_unsized) {
            array->logical_bytes = program->dynamic_bytes != 0
                                       ? program->dynamic_bytes
                                       : SHARED_LIMIT_BYTES - MIN(base_bytes, SHARED_LIMIT_BYTES - 1);
            array->record.size_bytes = array->logical_bytes;
        }
        array->record.base_bytes = base_bytes;
        end_bytes = base_bytes + MAX(array->record.size_bytes, array->logical_bytes);
        if (end_bytes > SHARED_LIMIT_BYTES)
            refuse_size(p, variable->name, end_bytes);
    }
}
