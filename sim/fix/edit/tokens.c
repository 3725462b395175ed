#include "fix/edit/tokens.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

enum {
    MAX_MACRO_NESTING = 4,
};

/* Libraries of headers, which users name with -I just as they do their own folders. */
static const char *const library_folders[] = { "/include/cute/", "/include/cutlass/", "/cub/",
                                               "/thrust/",       "/libcudacxx/",      NULL };

static uint32_t
offset_of(const Clang *clang, CXSourceLocation location, CXFile *file)
{
    unsigned offset;

    clang->getFileLocation(location, file, NULL, NULL, &offset);
    return offset;
}

/* The line ends between two tokens. Those after a backslash continue a directive, and count only in `line`.
 */
static unsigned
count_line_ends(const char *from, const char *to, uint32_t *line)
{
    unsigned count = 0;
    bool is_continued = false;

    for (; from < to; from++) {
        if (*from == '\n' || (*from == '\r' && (from + 1 == to || from[1] != '\n'))) {
            count += !is_continued;
            ++*line;
            is_continued = false;
        }
        is_continued |= *from == '\\';
    }
    return count;
}

/* Says which directive and macro a token belongs to, from the tokens before it. */
static void
place_in_directive(SourceToken *token)
{
    const SourceToken *hash = token->starts_line ? NULL : token[-1].directive;

    token->directive = token->starts_line && token_is(token, "#") ? token : hash;
    if (hash == NULL || token <= hash + 2 || !token_is(hash + 1, "define"))
        return;

    bool has_parameters = token_is(hash + 3, "(") && hash[3].start == hash[2].end;

    if (!has_parameters || token[-1].macro != NULL || token_is(token - 1, ")"))
        token->macro = hash + 2;
}

static void
add_by_name(GHashTable *table, const char *name, SourceToken *token)
{
    GPtrArray *tokens = g_hash_table_lookup(table, name);

    if (tokens == NULL)
        g_hash_table_insert(table, (char *) name, tokens = g_ptr_array_new());
    g_ptr_array_add(tokens, token);
}

static GHashTable *
name_table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify) g_ptr_array_unref);
}

static void
read_tokens(UserSource *source, UserFile *file)
{
    const Clang *clang = source->clang;
    size_t size;
    const char *text = g_bytes_get_data(file->text, &size);
    CXToken *raw;
    unsigned n_raw;
    uint32_t line = 1, done = 0, comments_start = UINT32_MAX;
    bool starts_line = true;

    clang->tokenize(clang->unit,
                    clang->getRange(clang->getLocationForOffset(clang->unit, file->handle, 0),
                                    clang->getLocationForOffset(clang->unit, file->handle, size)),
                    &raw, &n_raw);

    SourceToken *last = file->tokens = g_new0(SourceToken, n_raw + 2);

    *last = (SourceToken){ "", file };
    for (unsigned i = 0; i < n_raw; i++) {
        CXSourceRange extent = clang->getTokenExtent(clang->unit, raw[i]);
        uint32_t start = offset_of(clang, clang->getRangeStart(extent), NULL);
        uint32_t end = offset_of(clang, clang->getRangeEnd(extent), NULL);
        int kind = clang->getTokenKind(raw[i]);

        if (end > size || start < done)
            break;
        /* clang counts a line continuation right before a token as part of it. */
        while (start + 1 < end && (text[start] == '\\' || text[start] == '\r' || text[start] == '\n'))
            start++;

        unsigned n_line_ends = count_line_ends(text + done, text + start, &line);
        g_autofree char *spelling = g_strndup(text + start, end - start);

        starts_line |= n_line_ends > 0;
        if (starts_line && (comments_start == UINT32_MAX || n_line_ends > 1))
            comments_start = start;
        if (kind == CXToken_Comment && !starts_line)
            last->comments_end = end;
        if (kind != CXToken_Comment && *spelling != '\0') {
            *++last = (SourceToken){ g_string_chunk_insert_const(source->strings, spelling),
                                     file,
                                     start,
                                     end,
                                     MIN(comments_start, start),
                                     end,
                                     line,
                                     kind == CXToken_Identifier,
                                     starts_line };
            place_in_directive(last);
            if (last->is_name && (last->directive == NULL || last->macro != NULL))
                add_by_name(source->mentions, last->text, last);
            if (last->macro != NULL && last->macro != last[-1].macro)
                add_by_name(source->macros, last->macro->text, last);
            starts_line = false;
            comments_start = UINT32_MAX;
        }
        count_line_ends(text + start, text + end, &line);
        done = end;
    }
    *++last = (SourceToken){ "", file, size, size, size, size, line, .starts_line = true };
    file->n_tokens = last + 1 - file->tokens;
    clang->disposeTokens(clang->unit, raw, n_raw);
}

static const UserFile *
find_file(const UserSource *source, CXFile handle)
{
    for (unsigned i = 0; i < source->files->len; i++) {
        const UserFile *file = source->files->pdata[i];

        if (file->handle == handle)
            return file;
    }
    return NULL;
}

static void
add_file(CXFile handle, G_GNUC_UNUSED CXSourceLocation *includers, unsigned depth, CXClientData data)
{
    UserSource *source = data;
    const Clang *clang = source->clang;
    UserFile file = { clang_keep_string(clang, clang->getFileName(handle), source->strings), handle };
    size_t size;
    const char *text = clang->getFileContents(clang->unit, handle, &size);
    bool is_library = clang->Location_isInSystemHeader(clang->getLocationForOffset(clang->unit, handle, 0)) ||
                      !g_file_test(file.path, G_FILE_TEST_EXISTS);

    for (const char *const *folder = library_folders; *folder; folder++)
        is_library |= strstr(file.path, *folder) != NULL;
    if (text == NULL || (is_library && source->files->len > 0) || (depth > 0 && source->files->len == 0) ||
        find_file(source, handle))
        return;
    file.text = g_bytes_new(text, size);
    g_ptr_array_add(source->files, g_memdup2(&file, sizeof file));
}

static void
user_file_free(UserFile *file)
{
    g_bytes_unref(file->text);
    g_free(file->tokens);
    g_free(file);
}

UserSource *
user_source_new(Clang *clang, size_t size_bytes)
{
    UserSource source = { clang, g_ptr_array_new_with_free_func((GDestroyNotify) user_file_free),
                          name_table_new(), name_table_new(), g_string_chunk_new(4096) };

    g_hash_table_insert(source.mentions, "", g_ptr_array_new());
    clang->getInclusions(clang->unit, add_file, &source);
    for (unsigned i = 0; i < source.files->len; i++) {
        UserFile *file = source.files->pdata[i];

        if (i == 0) {
            g_autoptr(GBytes) parsed = file->text;

            file->text = g_bytes_new_from_bytes(parsed, 0, MIN(size_bytes, g_bytes_get_size(parsed)));
        }
        read_tokens(&source, file);
    }
    return g_memdup2(&source, sizeof source);
}

void
user_source_free(UserSource *source)
{
    clang_close(source->clang);
    g_ptr_array_unref(source->files);
    g_hash_table_unref(source->mentions);
    g_hash_table_unref(source->macros);
    g_string_chunk_free(source->strings);
    g_free(source);
}

/* The first token that ends after the place, which may be the empty one at the end. */
static const SourceToken *
token_from(const UserSource *source, CXSourceLocation location, uint32_t *offset)
{
    CXFile handle;

    *offset = offset_of(source->clang, location, &handle);

    const UserFile *file = find_file(source, handle);
    unsigned low = 1, high = file ? file->n_tokens - 1 : 0;

    while (low < high) {
        unsigned middle = (low + high) / 2;

        if (file->tokens[middle].end > *offset)
            high = middle;
        else
            low = middle + 1;
    }
    return file ? &file->tokens[low] : NULL;
}

const SourceToken *
token_at(const UserSource *source, CXSourceLocation location)
{
    uint32_t offset;
    const SourceToken *token = token_from(source, location, &offset);

    return token && *token->text ? token : NULL;
}

/* Before version 19, clang_getSpellingLocation() does not look into macros. clang_tokenize() does. */
const SourceToken *
token_spelled_at(const UserSource *source, CXSourceLocation location)
{
    const Clang *clang = source->clang;
    CXToken *raw;
    unsigned n_raw;

    clang->tokenize(clang->unit, clang->getRange(location, location), &raw, &n_raw);

    const SourceToken *token =
        n_raw > 0 ? token_at(source, clang->getTokenLocation(clang->unit, *raw)) : NULL;

    clang->disposeTokens(clang->unit, raw, n_raw);
    return token;
}

/* Where an extent ends in a macro that is the argument of another, clang gives the start of its name. */
const SourceToken *
token_before(const UserSource *source, CXSourceLocation end)
{
    uint32_t offset;
    const SourceToken *next = token_from(source, end, &offset);

    if (next != NULL && next->is_name && next->start == offset && !token_is_among(next - 1, "; }"))
        return token_is(next + 1, "(") ? token_partner(next + 1) : next;
    return next && *next[-1].text ? next - 1 : NULL;
}

const GPtrArray *
mentions_of(const UserSource *source, const char *name)
{
    const GPtrArray *mentions = g_hash_table_lookup(source->mentions, name);

    return mentions != NULL ? mentions : g_hash_table_lookup(source->mentions, "");
}

bool
token_is_among(const SourceToken *token, const char *choices)
{
    size_t length = token ? strlen(token->text) : 0;

    for (const char *at = choices; length > 0 && (at = strstr(at, token->text)) != NULL; at++) {
        if ((at == choices || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
            return true;
    }
    return false;
}

/* 1 for a bracket that opens, -1 for one that closes. */
static int
bracket_direction(const SourceToken *token)
{
    return token->text[0] == '\0' || token->text[1] != '\0' ? 0
           : strchr("([{", *token->text)                    ? 1
           : strchr(")]}", *token->text)                    ? -1
                                                            : 0;
}

/* The first bracket in that direction that has no partner on the way. Other directives are passed over. */
static const SourceToken *
find_unmatched(const SourceToken *from, int direction)
{
    int depth = 0;

    for (const SourceToken *token = from + direction; *token->text; token += direction) {
        if (token->directive != from->directive && from->directive != NULL)
            break;
        if (token->directive == from->directive && (depth += bracket_direction(token) * direction) < 0)
            return token;
    }
    return NULL;
}

const SourceToken *
token_partner(const SourceToken *token)
{
    int direction = bracket_direction(token);

    return direction == 0 ? token : find_unmatched(token, direction);
}

const SourceToken *
token_group(const SourceToken *token)
{
    return find_unmatched(token, -1);
}

SourceSpan
token_statement(const SourceToken *token)
{
    SourceSpan span = { token, token };

    while (*span.first[-1].text && !token_is_among(span.first - 1, "; { }") &&
           span.first[-1].directive == token->directive && span.first[-1].macro == token->macro)
        span.first--;
    while (!token_is(span.last, ";") && *span.last[1].text &&
           (!token->macro || span.last[1].macro == token->macro))
        span.last++;
    return span;
}

SourceSpan
span_inside(const SourceToken *bracket)
{
    const SourceToken *other = token_partner(bracket);

    if (other == NULL || ABS(other - bracket) < 2)
        return (SourceSpan){ NULL };
    return (SourceSpan){ MIN(bracket, other) + 1, MAX(bracket, other) - 1 };
}

SourceSpan
span_argument(SourceSpan list, unsigned index)
{
    const SourceToken *first = list.first;
    int depth = 0;

    for (const SourceToken *token = first; token && token <= list.last + 1; token++) {
        if (token > list.last || (depth == 0 && token_is(token, ","))) {
            if (index-- == 0 && token > first)
                return (SourceSpan){ first, token - 1 };
            first = token + 1;
        }
        depth += bracket_direction(token);
    }
    return (SourceSpan){ NULL };
}

bool
span_is_number(SourceSpan span, int64_t *number)
{
    const char *text = span.first != NULL && span.first == span.last ? span.first->text : "";
    bool is_octal = text[0] == '0' && g_ascii_isdigit(text[1]);
    uint64_t value;

    if (is_octal || !parse_number(text, text + strcspn(text, "uUlL"), &value) || value > INT32_MAX)
        return false;
    *number = value;
    return true;
}

static bool
has_operator(const UserSource *source, SourceSpan span, const char *operators, unsigned nesting)
{
    int depth = 0;

    for (const SourceToken *token = span.first; token && token <= span.last; token++) {
        if (depth == 0 && token > span.first && token_is_among(token, operators))
            return true;

        const GPtrArray *bodies = depth == 0 ? g_hash_table_lookup(source->macros, token->text) : NULL;

        for (unsigned i = 0; bodies && i < bodies->len; i++) {
            const SourceToken *first = bodies->pdata[i], *last = first;

            while (last[1].macro == first->macro)
                last++;
            if (nesting == MAX_MACRO_NESTING ||
                has_operator(source, (SourceSpan){ first, last }, operators, nesting + 1))
                return true;
        }
        depth += bracket_direction(token);
    }
    return false;
}

bool
span_has_operator(const UserSource *source, SourceSpan span, const char *operators)
{
    return has_operator(source, span, operators, 0);
}

SourceSpan
span_without_parentheses(SourceSpan span)
{
    while (token_is(span.first, "(") && token_partner(span.first) == span.last && span.last > span.first + 1)
        span = (SourceSpan){ span.first + 1, span.last - 1 };
    return span;
}

char *
span_text(SourceSpan span)
{
    GString *text = g_string_new(NULL);

    for (const SourceToken *token = span.first; token && token <= span.last; token++)
        g_string_append_printf(text, "%s%s", token > span.first && token->start > token[-1].end ? " " : "",
                               token->text);
    return g_string_free(text, FALSE);
}

const char *
file_name_of(const SourceToken *token)
{
    return token->file->path + (g_str_has_prefix(token->file->path, "./") ? 2 : 0);
}

bool
refuse_at(GError **error, const SourceToken *token, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (token == NULL)
        return fail_input(error, "%s", why);
    return fail_input(error, "%s:%u: %s", file_name_of(token), token->line, why);
}

CXCursor
cursor_at(const UserSource *source, const SourceToken *token)
{
    const Clang *clang = source->clang;

    return clang->getCursor(clang->unit,
                            clang->getLocationForOffset(clang->unit, token->file->handle, token->start));
}
