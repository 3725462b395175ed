#include "fix/edit/text_edits.h"

#include "base/integers.h"

#include <string.h>

/* In the order that they take at one offset. */
typedef enum {
    EDIT_CLOSES,
    EDIT_ADDS_LINES,
    EDIT_OPENS,
    EDIT_REPLACES,
} EditRole;

typedef struct {
    EditRole role;
    SourceSpan span;
    uint32_t start, end;
    const char *text; /* in the source's strings, so equal texts are one pointer */
    unsigned order;
} TextEdit;

Ratio
ratio_of(uint64_t numerator, uint64_t denominator)
{
    uint64_t divisor = greatest_common_divisor(numerator, denominator);

    return (Ratio){ numerator / divisor, denominator / divisor };
}

TextEdits *
text_edits_new(const UserSource *source)
{
    return g_memdup2(&(TextEdits){ source, g_array_new(FALSE, FALSE, sizeof(TextEdit)) }, sizeof(TextEdits));
}

void
text_edits_free(TextEdits *edits)
{
    g_array_unref(edits->list);
    g_free(edits);
}

static void
add_edit(TextEdits *edits, EditRole role, SourceSpan span, uint32_t start, const char *text)
{
    TextEdit edit = { role,
                      span,
                      start,
                      role == EDIT_REPLACES ? span.last->end : start,
                      g_string_chunk_insert_const(edits->source->strings, text),
                      edits->list->len };

    g_array_append_val(edits->list, edit);
}

void
edit_wrap(TextEdits *edits, SourceSpan span, const char *before, const char *after)
{
    if (*before != '\0')
        add_edit(edits, EDIT_OPENS, span, span.first->start, before);
    if (*after != '\0')
        add_edit(edits, EDIT_CLOSES, span, span.last->end, after);
}

void
edit_replace(TextEdits *edits, SourceSpan span, const char *text)
{
    add_edit(edits, EDIT_REPLACES, span, span.first->start, text);
}

/* The line end nearest above an offset, since a file may mix them; else its first. */
static const char *
line_end_near(const UserFile *file, uint32_t offset)
{
    size_t size;
    const char *text = g_bytes_get_data(file->text, &size);
    const char *end = memrchr(text, '\n', offset);

    end = end != NULL ? end : memchr(text, '\n', size);
    if (end == NULL)
        return memchr(text, '\r', size) != NULL ? "\r" : "\n";
    return end > text && end[-1] == '\r' ? "\r\n" : "\n";
}

char *
indentation_of(const SourceToken *token)
{
    const char *text = g_bytes_get_data(token->file->text, NULL);

    while (!token->starts_line)
        token--;

    uint32_t start = token->start;

    while (start > 0 && (text[start - 1] == ' ' || text[start - 1] == '\t'))
        start--;
    return g_strndup(text + start, token->start - start);
}

void
edit_add_function(TextEdits *edits, const SourceToken *declaration, const char *text, const char *indent)
{
    g_autoptr(GString) lines = g_string_new(text);
    g_autofree char *outer = indentation_of(declaration);
    g_autofree char *line_end =
        g_strconcat(line_end_near(declaration->file, declaration->start), outer, NULL);
    g_autofree char *gap = g_strconcat(line_end_near(declaration->file, declaration->start), line_end, NULL);

    g_string_replace(lines, "\t", indent, 0);
    g_string_replace(lines, "\n", line_end, 0);
    g_string_append(lines, gap);
    add_edit(edits, EDIT_ADDS_LINES, (SourceSpan){ declaration, declaration }, declaration->comments_start,
             lines->str);
}

void
edit_add_statement(TextEdits *edits, const SourceToken *token, const char *text)
{
    SourceSpan statement = token_statement(token);
    const SourceToken *last = statement.last;
    g_autofree char *indent = indentation_of(statement.first);
    bool ends_line = last[1].starts_line;
    g_autofree char *line = g_strconcat(ends_line ? line_end_near(last->file, last->end) : " ",
                                        ends_line ? indent : "", text, NULL);

    add_edit(edits, EDIT_ADDS_LINES, statement, ends_line ? last->comments_end : last->end, line);
}

void
edit_drop_term(TextEdits *edits, SourceSpan term)
{
    add_edit(edits, EDIT_REPLACES, term, term.first[-2].comments_end, "");
}

bool
edits_mention(const TextEdits *edits, const char *name)
{
    g_autofree char *call = g_strconcat(name, "(", NULL);

    for (unsigned i = 0; i < edits->list->len; i++) {
        if (strstr(g_array_index(edits->list, TextEdit, i).text, call) != NULL)
            return true;
    }
    return false;
}

static void
replace_number(TextEdits *edits, const SourceToken *token, int64_t number)
{
    g_autofree char *text =
        g_strdup_printf("%" G_GINT64_FORMAT "%s", number, token->text + strcspn(token->text, "uUlL"));

    edit_replace(edits, (SourceSpan){ token, token }, text);
}

void
edit_add(TextEdits *edits, SourceSpan span, int64_t amount, bool is_factor)
{
    SourceSpan inner = span_without_parentheses(span), last = { inner.last, inner.last };
    bool is_sum = !span_has_operator(edits->source, inner, BELOW_SUM),
         is_bare = is_factor && inner.first == span.first;
    int64_t number;
    bool ends_in_term = is_sum && !is_bare && inner.last > inner.first + 1 && token_is(inner.last - 1, "+");

    if (span_is_number(inner, &number) || (ends_in_term && span_is_number(last, &number))) {
        replace_number(edits, inner.last, number + amount);
    } else {
        g_autofree char *after = g_strdup_printf("%s %c %" G_GINT64_FORMAT "%s", is_sum ? "" : ")",
                                                 amount < 0 ? '-' : '+', ABS(amount), is_bare ? ")" : "");

        edit_wrap(edits, inner, is_bare && !is_sum ? "((" : is_bare || !is_sum ? "(" : "", after);
    }
}

uint64_t
scaled_size(uint64_t size, Ratio ratio, uint32_t amount, uint32_t multiple)
{
    return round_up(size * ratio.numerator / ratio.denominator + amount, multiple);
}

void
edit_scale(TextEdits *edits, SourceSpan span, Ratio ratio, uint32_t amount, uint32_t multiple)
{
    bool scales = ratio.numerator != ratio.denominator;
    bool needs_parentheses = span_has_operator(edits->source, span, scales ? BELOW_PRODUCT : BELOW_SUM);
    g_autoptr(GString) after = g_string_new(needs_parentheses ? ")" : "");
    int64_t number;

    if (span_is_number(span, &number)) {
        if (scaled_size(number, ratio, amount, multiple) != (uint64_t) number)
            replace_number(edits, span.first, scaled_size(number, ratio, amount, multiple));
        return;
    }
    if (scales)
        g_string_append_printf(after, " * %u / %u", ratio.numerator, ratio.denominator);
    if (amount + multiple > 1)
        g_string_append_printf(after, " + %u", amount + multiple - 1);
    if (multiple > 1)
        g_string_append_printf(after, ") / %u * %u", multiple, multiple);

    g_autofree char *before = g_strnfill(needs_parentheses + (multiple > 1), '(');

    edit_wrap(edits, span, before, after->str);
}

static int
compare_edits(const void *first, const void *second)
{
    const TextEdit *a = first, *b = second;
    int outward = (int) ((a->span.last - a->span.first) - (b->span.last - b->span.first));

    if (a->start != b->start || a->role != b->role)
        return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                    : (int) a->role - (int) b->role;
    outward = outward != 0 ? outward : (int) a->order - (int) b->order;
    return a->role == EDIT_OPENS ? -outward : outward;
}

static bool
is_repeated(const TextEdit *first, const TextEdit *edit)
{
    for (const TextEdit *other = edit; other > first && (--other)->start == edit->start;) {
        if (other->role == edit->role && other->text == edit->text && other->span.first == edit->span.first &&
            other->span.last == edit->span.last)
            return true;
    }
    return false;
}

static bool
apply_to_file(const GArray *sorted, const UserFile *file, Patch *patch, GError **error)
{
    size_t size;
    const char *text = g_bytes_get_data(file->text, &size);
    g_autoptr(GString) after = g_string_new(NULL);
    const TextEdit *first = (const TextEdit *) sorted->data;
    uint32_t done = 0, last_line = 0;

    for (unsigned i = 0; i < sorted->len; i++) {
        const TextEdit *edit = &first[i];

        if (edit->span.first->file != file || is_repeated(first, edit))
            continue;
        if (edit->start < done)
            return refuse_at(error, edit->span.first, "this line would need two different changes");
        g_string_append_len(after, text + done, edit->start - done);
        g_string_append(after, edit->text);
        done = edit->end;
        patch->n_edits += edit->role == EDIT_ADDS_LINES || edit->span.first->line != last_line;
        last_line = edit->span.first->line;
    }
    if (last_line == 0)
        return true;
    g_string_append_len(after, text + done, size - done);

    EditedFile edited = { g_strdup(file->path), g_bytes_ref(file->text),
                          g_string_free_to_bytes(g_steal_pointer(&after)) };

    g_ptr_array_add(patch->files, g_memdup2(&edited, sizeof edited));
    return true;
}

bool
text_edits_apply(TextEdits *edits, Patch *patch, GError **error)
{
    g_array_sort(edits->list, compare_edits);
    for (unsigned i = 0; i < edits->source->files->len; i++) {
        if (!apply_to_file(edits->list, edits->source->files->pdata[i], patch, error))
            return false;
    }
    return true;
}
