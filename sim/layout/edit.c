/* Rewrites the declarations of shared arrays in a layout's text. */
#include "layout/parse/lexer.h"
#include "layout/parse/preprocessor.h"
#include "layout/run/grid.h"
#include "layout/run/relevance.h"

static uint32_t
end_of(const Token *token)
{
    return token->offset + strlen(token->text);
}

static void
replace(GString *text, uint32_t start, uint32_t end, const char *replacement)
{
    g_string_insert(g_string_erase(text, start, end - start), start, replacement);
}

static void
refuse_macro(Unit *unit, const SharedArray *array)
{
    unit_fail(unit, array->attribute,
              "a macro declares '%s', so it cannot be rewritten; write the declaration out",
              array->record.name);
}

static void
write_mapping(Unit *unit, GString *text, const SharedArray *array, const char *mapping)
{
    g_autofree char *escaped = g_strescape(mapping != NULL ? mapping : "", NULL);
    const char *attribute = mapping != NULL ? unit_printf(unit, " layout(\"%s\")", escaped) : "";
    const Token *before = array->attribute - 1, *last = array->end - 1;

    if (before->from_macro || last->from_macro)
        refuse_macro(unit, array);
    else
        replace(text, end_of(before), end_of(last), attribute);
}

/* Whether "+ 1" may follow the extent without brackets around it. */
static bool
takes_a_term(const SharedArray *array)
{
    int depth = 0;

    for (const Token *token = array->open + 1; token < array->close; token++) {
        if (depth == 0 && token->kind == TOKEN_PUNCTUATOR &&
            !token_is_any(token, WORDS("(", "+", "-", "*", "/", "%")))
            return false;
        depth += token_nesting(token);
    }
    return true;
}

static void
write_padding(Unit *unit, GString *text, const SharedArray *array, int32_t pad_elements)
{
    const Token *open = array->open, *close = array->close;
    int64_t extent = (int64_t) array->record.shape[array->record.rank - 1] + pad_elements;
    const char *term =
        unit_printf(unit, " %c %" G_GINT64_FORMAT, pad_elements < 0 ? '-' : '+', ABS((int64_t) pad_elements));

    if (open == NULL || open->from_macro || close->from_macro) {
        refuse_macro(unit, array);
    } else if (close == open + 2 && open[1].kind == TOKEN_NUMBER && !open[1].from_macro && pad_elements < 0) {
        replace(text, end_of(open), close->offset, unit_printf(unit, "%" G_GINT64_FORMAT, extent));
    } else if (takes_a_term(array)) {
        g_string_insert(text, close->offset, term);
    } else {
        g_string_insert(text, close->offset, unit_printf(unit, ")%s", term));
        g_string_insert_c(text, end_of(open), '(');
    }
}

/* A mapping needs the extent that an unsized array leaves out. */
static void
write_extent(const ParsedLayout *program, GString *text, const Variable *variable, uint32_t more_elements)
{
    const Token *open = variable->name + 1;
    g_autoptr(GridRun) run = grid_run(program, arch_default(), 0, NULL);
    uint64_t row_bytes = variable->type->target->size_bytes;
    uint64_t size_bytes = program->dynamic_bytes != 0 ? program->dynamic_bytes : run->unsized_bytes;

    if (!token_is(open, "[") || open->from_macro)
        refuse_macro(program->unit, variable->shared);
    else
        g_string_insert(text, end_of(open),
                        unit_printf(program->unit, "%" G_GUINT64_FORMAT,
                                    round_up(MAX(size_bytes, 1), row_bytes) / row_bytes + more_elements));
}

static const Variable *
find_array(const ParsedLayout *program, const char *name)
{
    for (unsigned i = 0; i < program->arrays->len; i++)
        if (strcmp(((const Variable *) program->arrays->pdata[i])->shared->record.name, name) == 0)
            return program->arrays->pdata[i];
    unit_fail(program->unit, NULL, "there is no shared array '%s'", name);
    return NULL;
}

typedef struct {
    const Variable *variable;
    const LayoutEdit *edit;
} Target;

static int
compare_rightmost_first(const void *a, const void *b)
{
    uint32_t left = ((const Target *) a)->variable->name->offset,
             right = ((const Target *) b)->variable->name->offset;

    return (left < right) - (left > right);
}

static void
write_edit(const ParsedLayout *program, GString *text, Target target)
{
    const SharedArray *array = target.variable->shared;
    const LayoutEdit *edit = target.edit;
    bool pads_unsized = array->is_unsized && array->record.rank == 1;

    write_mapping(program->unit, text, array, edit->mapping);
    if (edit->pad_elements != 0 && !pads_unsized)
        write_padding(program->unit, text, array, edit->pad_elements);
    if (array->is_unsized && (edit->mapping != NULL || pads_unsized))
        write_extent(program, text, target.variable, pads_unsized ? MAX(edit->pad_elements, 0) : 0);
}

/* A function template declares an array for each of its instances, all in one place. */
static bool
repeats_edit(Unit *unit, Target target, Target previous)
{
    if (target.variable->name != previous.variable->name)
        return false;
    if (target.edit->pad_elements != previous.edit->pad_elements ||
        g_strcmp0(target.edit->mapping, previous.edit->mapping) != 0)
        unit_fail(unit, target.variable->name,
                  "this declares both '%s' and '%s', which need different layouts; declare them apart",
                  previous.edit->array, target.edit->array);
    return true;
}

/* From the right, so that the offsets of the tokens to the left stay true. */
char *
layout_edit(const char *text, const LayoutOptions *options, const LayoutEdit *edits, size_t n_edits,
            GError **error)
{
    g_autoptr(Unit) unit = unit_new(text, options);
    g_autoptr(ParsedLayout) program = parse_program(unit, preprocess(unit, arch_default()));
    g_autoptr(GString) edited = g_string_new(text);
    g_autoptr(GArray) targets = g_array_new(FALSE, FALSE, sizeof(Target));

    for (size_t i = 0; i < n_edits; i++)
        g_array_append_vals(targets, &(Target){ find_array(program, edits[i].array), &edits[i] }, 1);
    find_relevance(program);
    if (!unit_check(unit, error))
        return NULL;
    g_array_sort(targets, compare_rightmost_first);
    for (unsigned i = 0; i < targets->len && !unit_failed(unit); i++) {
        const Target *target = &g_array_index(targets, Target, i);

        if (i == 0 || !repeats_edit(unit, *target, target[-1]))
            write_edit(program, edited, *target);
    }
    return unit_check(unit, error) ? g_string_free(g_steal_pointer(&edited), FALSE) : NULL;
}
