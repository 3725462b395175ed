#include "trace/format/text_reader.h"

#include "array/mapping.h"
#include "base/error.h"
#include "trace/format/formats.h"
#include "trace/format/text_code.h"
#include "trace/format/text_heads.h"
#include "trace/format/text_lanes.h"
#include "trace/format/text_lines.h"
#include "trace/format/text_tiles.h"

#include <string.h>

enum {
    LINES_PER_PROGRESS = 1 << 14,
};

struct TextReader {
    Stream *stream;
    Launch *waiting;   /* named by a kernel line, and not begun in case an arch line follows */
    GHashTable *sites; /* the launch's Site, by site_equal() */
    GHashTable *calls; /* those that only their inline chain tells apart, by call_equal() */
    Head *heads;
    CodeReader *code;
    uint64_t era;            /* a kernel or arch line begins a new one */
    const Arch *launch_arch; /* of the launch under way, or NULL */
    bool arch_changed;       /* since that launch began */
};

/* The next word, unless the line ends or a comment begins. */
static char *
next_field_word(char **cursor)
{
    char *word = next_word(cursor);

    return word != NULL && *word != '#' ? word : NULL;
}

static gboolean
begin_waiting_launch(TextReader *reader, GError **error)
{
    g_autoptr(Launch) launch = g_steal_pointer(&reader->waiting);

    if (launch == NULL)
        return TRUE;
    g_hash_table_remove_all(reader->sites);
    g_hash_table_remove_all(reader->calls);
    reader->launch_arch = NULL;
    reader->arch_changed = false;
    return stream_begin_launch(reader->stream, launch, error);
}

/* Comes before every record that belongs to a launch. */
static gboolean
enter_launch(TextReader *reader, GError **error)
{
    if (!begin_waiting_launch(reader, error))
        return FALSE;
    if (reader->arch_changed)
        return fail_input(error,
                          "the architecture changed from %s to %s within a kernel; put the arch line first",
                          reader->launch_arch->name, stream_arch(reader->stream)->name);
    reader->launch_arch = stream_arch(reader->stream);
    return TRUE;
}

/* arch NAME */
static gboolean
read_arch(TextReader *reader, char *rest, GError **error)
{
    const char *name = next_field_word(&rest);

    if (name == NULL || next_field_word(&rest) != NULL)
        return fail_input(error, "expected one name after arch, as in 'arch sm_90'");
    const Arch *arch = arch_find(name, error);

    if (arch == NULL)
        return FALSE;
    stream_set_arch(reader->stream, arch);
    reader->era++;
    reader->arch_changed = reader->launch_arch != NULL && reader->launch_arch != stream_arch(reader->stream);
    return TRUE;
}

static gboolean
read_launch_field(const Field *field, Launch *launch, GError **error)
{
    if (field_is(field, "grid"))
        return dim3_parse(field->value, &launch->grid, error);
    if (field_is(field, "block"))
        return dim3_parse(field->value, &launch->block, error) && block_check(launch->block, error);
    if (field_is(field, "registers"))
        return field_count32(field, &launch->registers, error);
    if (field_is(field, "shared"))
        return field_count32(field, &launch->shared_bytes, error);
    if (field_is(field, "sampled"))
        return field_flag(field, &launch->sampled, error);
    return field_measurement(field, &launch->measured, error);
}

/* kernel NAME key=value... */
static gboolean
read_kernel(TextReader *reader, char *rest, GError **error)
{
    char *word = next_word(&rest);
    Launch launch = { .name = word != NULL ? unescape(word) : NULL };
    Field field;

    while ((word = next_field_word(&rest)) != NULL) {
        if (!field_split(word, &field, error) || !read_launch_field(&field, &launch, error))
            return FALSE;
    }
    if (!begin_waiting_launch(reader, error))
        return FALSE;
    reader->waiting = launch_copy(&launch);
    reader->era++;
    return TRUE;
}

static gboolean
read_shape(const Field *field, Array *array, GError **error)
{
    g_auto(GStrv) extents = g_strsplit(field->value, ",", MAX_ARRAY_RANK);

    for (array->rank = 0; extents[array->rank] != NULL; array->rank++) {
        if (!field_count32(&(Field){ field->key, extents[array->rank] }, &array->shape[array->rank], error))
            return FALSE;
    }
    return TRUE;
}

static gboolean
read_array_field(const Field *field, Array *array, GError **error)
{
    if (field_is(field, "base"))
        return field_count32(field, &array->base_bytes, error);
    if (field_is(field, "bytes"))
        return field_count32(field, &array->size_bytes, error);
    if (field_is(field, "element"))
        return field_count32(field, &array->element_bytes, error);
    if (field_is(field, "shape"))
        return read_shape(field, array, error);
    if (field_is(field, "type"))
        array->element_type = field->value;
    else if (field_is(field, "layout"))
        array->mapping = *field->value != '\0' ? field->value : NULL;
    return TRUE;
}

static gboolean
check_mapping(const Array *array, GError **error)
{
    if (array->mapping == NULL)
        return TRUE;
    g_autoptr(Mapping) mapping = array_check(array, error) ? mapping_new(array, error) : NULL;

    return mapping != NULL && (mapping_size_bytes(mapping) <= array->size_bytes ||
                               fail_input(error, "the layout of array '%.60s' does not fit its %u bytes",
                                          array->name, array->size_bytes));
}

/* array NAME key=value... */
static gboolean
read_array(TextReader *reader, char *rest, GError **error)
{
    char *word = next_word(&rest);
    Field field;

    if (word == NULL)
        return fail_input(error, "expected a name after array, as in 'array tile base=0 bytes=4096'");
    Array array = { .name = unescape(word) };

    while ((word = next_field_word(&rest)) != NULL) {
        if (!field_split(word, &field, error) || !read_array_field(&field, &array, error))
            return FALSE;
    }
    return enter_launch(reader, error) && check_mapping(&array, error) &&
           stream_add_array(reader->stream, &array, error);
}

static gboolean
start_site(const char *mnemonic, Site *site, GError **error)
{
    return op_spell(mnemonic, site->op.mnemonic) || op_parse(mnemonic, &site->op, error);
}

/* Takes at=, pc= and frames=, and ignores other keys. */
static gboolean
read_site_field(const Field *field, Site *site, GError **error)
{
    if (field_is(field, "at"))
        site->at = field->value;
    else if (field_is(field, "frames"))
        site->frames = *field->value != '\0' ? field->value : NULL;
    else if (field_is(field, "pc"))
        return field_count(field, INT64_MAX, &site->pc, error);
    return TRUE;
}

static guint
call_hash(gconstpointer site)
{
    return site_hash(site) ^ g_str_hash(((const Site *) site)->frames);
}

static gboolean
call_equal(gconstpointer a, gconstpointer b)
{
    return site_equal(a, b) && g_str_equal(((const Site *) a)->frames, ((const Site *) b)->frames);
}

/* Of `wanted`'s op, only the mnemonic need be set. */
static const Site *
add_site(TextReader *reader, const Site *wanted, GError **error)
{
    Site parsed = *wanted;

    if (!op_parse(wanted->op.mnemonic, &parsed.op, error))
        return NULL;
    const Site *site = stream_add_site(reader->stream, &parsed, error);

    if (site != NULL)
        g_hash_table_add(reader->sites, (void *) site);
    if (site != NULL && site_needs_frames(site))
        g_hash_table_add(reader->calls, (void *) site);
    return site;
}

static const Site *
find_site(TextReader *reader, Site *wanted, GError **error)
{
    if (!enter_launch(reader, error))
        return NULL;
    GHashTable *known = site_needs_frames(wanted) ? reader->calls : reader->sites;
    const Site *site = g_hash_table_lookup(known, wanted);

    if (site != NULL)
        return site;

    /* The table's labels were made valid UTF-8, so a label that is not finds its site only this way. */
    g_autoptr(Site) valid = site_copy(wanted);

    site = g_hash_table_lookup(known, valid);
    return site != NULL ? site : add_site(reader, valid, error);
}

/* site MNEMONIC key=value... */
static gboolean
read_site(TextReader *reader, char *rest, GError **error)
{
    Site site = { .pc = NO_PC, .at = "" };
    char *word = next_word(&rest);
    Field field;

    if (!start_site(word != NULL ? word : "", &site, error))
        return FALSE;
    while ((word = next_field_word(&rest)) != NULL) {
        if (!field_split(word, &field, error) || !read_site_field(&field, &site, error))
            return FALSE;
    }
    return enter_launch(reader, error) && add_site(reader, &site, error) != NULL;
}

static gboolean
read_note_field(const Field *field, Note *note, Site *site, const char **lanes, GError **error)
{
    if (field_is(field, "lanes"))
        *lanes = field->value;
    if (field_is(field, "count"))
        return field_count(field, INT64_MAX, &note->count, error);
    if (field_is(field, "op"))
        return start_site(field->value, site, error);
    if (field_is(field, "text"))
        note->text = field->value;
    return read_site_field(field, site, error);
}

/* note KIND key=value... */
static gboolean
read_note(TextReader *reader, char *rest, GError **error)
{
    Site site = { .pc = NO_PC, .at = "" };
    Note note = { 0 };
    const char *lanes_text = NULL;
    Lanes lanes;
    char *word = next_word(&rest);
    Field field;

    while (note.kind < N_NOTE_KINDS &&
           (word == NULL || g_ascii_strcasecmp(word, note_kind_name(note.kind)) != 0))
        note.kind++;
    if (note.kind == N_NOTE_KINDS)
        return fail_input(
            error, "expected unmodelled, descriptor, unknown, random, timing, example or remark after note");
    while ((word = next_field_word(&rest)) != NULL) {
        if (!field_split(word, &field, error) || !read_note_field(&field, &note, &site, &lanes_text, error))
            return FALSE;
    }
    if (site.op.mnemonic[0] != '\0' && (note.site = find_site(reader, &site, error)) == NULL)
        return FALSE;
    if (note.site != NULL && lanes_text != NULL) {
        if (!lanes_parse_plainly(lanes_text, &note.site->op, &lanes, error))
            return FALSE;
        note.lanes = &lanes;
    }
    return enter_launch(reader, error) && stream_add_note(reader->stream, &note, error);
}

/* blocks n=N busy=CYCLES */
static gboolean
read_blocks(TextReader *reader, char *rest, GError **error)
{
    BlockRun run = { .n_blocks = 1 };
    Field field;

    for (char *word; (word = next_field_word(&rest)) != NULL;) {
        if (!field_split(word, &field, error) ||
            (field_is(&field, "n") && !field_count(&field, INT64_MAX, &run.n_blocks, error)) ||
            (field_is(&field, "busy") && !field_count(&field, INT64_MAX, &run.cycles_each, error)))
            return FALSE;
    }
    return enter_launch(reader, error) && stream_add_blocks(reader->stream, run, error);
}

/* executed MNEMONIC n=N */
static gboolean
read_executed(TextReader *reader, char *rest, GError **error)
{
    char *mnemonic = next_field_word(&rest);
    uint64_t count = 1;
    Field field;

    if (mnemonic == NULL)
        return fail_input(error, "expected a mnemonic after executed, as in 'executed FFMA n=4096'");
    for (char *word; (word = next_field_word(&rest)) != NULL;) {
        if (!field_split(word, &field, error) ||
            (field_is(&field, "n") && !field_count(&field, INT64_MAX, &count, error)))
            return FALSE;
    }
    g_autofree char *upper = g_ascii_strup(mnemonic, -1);

    return enter_launch(reader, error) && stream_add_instructions(reader->stream, upper, count, error);
}

static gboolean
read_global_field(const Field *field, GlobalAccess *access, GError **error)
{
    if (field_is(field, "n"))
        return field_count(field, INT64_MAX, &access->total.requests, error);
    if (field_is(field, "sectors"))
        return field_count(field, INT64_MAX, &access->total.sectors, error);
    if (field_is(field, "ideal"))
        return field_count(field, INT64_MAX, &access->total.ideal_sectors, error);
    if (field_is(field, "estimate"))
        return field_flag(field, &access->is_estimate, error);
    if (field_is(field, "incomplete"))
        return field_flag(field, &access->has_gap, error);
    if (field_is(field, "at"))
        access->at = field->value;
    return TRUE;
}

/* global MNEMONIC key=value... | global end */
static gboolean
read_global(TextReader *reader, char *rest, GError **error)
{
    char *word = next_field_word(&rest);
    Field field;

    if (word == NULL)
        return fail_input(error,
                          "expected a mnemonic or 'end' after global, as in 'global LDG.E n=1 sectors=4'");

    g_autofree char *mnemonic = g_ascii_strup(unescape(word), -1);
    GlobalAccess access = { .mnemonic = mnemonic, .at = "" };

    while ((word = next_field_word(&rest)) != NULL) {
        if (!field_split(word, &field, error) || !read_global_field(&field, &access, error))
            return FALSE;
    }
    return enter_launch(reader, error) &&
           stream_add_global(reader->stream, g_str_equal(mnemonic, "END") ? NULL : &access, error);
}

static gboolean
read_cubin(TextReader *reader, char *rest, GError **error)
{
    return read_cubin_line(reader->code, rest, error);
}

static gboolean
read_code(TextReader *reader, char *rest, GError **error)
{
    g_auto(LaunchCode) code = { 0 };

    return read_code_line(reader->code, rest, &code, error) && enter_launch(reader, error) &&
           stream_add_code(reader->stream, &code, error);
}

static bool
starts_field(const char *text)
{
    while (is_blank(*text))
        text++;
    while (*text != '\0' && *text != '=' && *text != ',' && *text != '#' && !is_blank(*text))
        text++;
    return *text == '=';
}

/* MNEMONIC key=value..., after which `rest` is left at the lanes. A tile operation has only fields. */
static gboolean
read_head(TextReader *reader, const char *mnemonic, char **rest, Head *head, TileOperands *operands,
          GError **error)
{
    Site wanted = { .pc = NO_PC, .at = "" };
    Field field;

    head->count = 1;
    head->measured = (Measurement){ 0 };
    if (strchr(mnemonic, ',') != NULL)
        return fail_input(error, "commas separate only lanes: put a space after the instruction in '%.40s'",
                          mnemonic);
    if (!start_site(mnemonic, &wanted, error))
        return FALSE;

    bool has_tiles = mnemonic_is_tile(wanted.op.mnemonic);

    while (starts_field(*rest)) {
        if (!field_split(next_word(rest), &field, error) || !read_site_field(&field, &wanted, error) ||
            !field_measurement(&field, &head->measured, error) ||
            (has_tiles && !field_tile_operands(&field, wanted.op.mnemonic, operands, error)) ||
            (field_is(&field, "n") && !field_count(&field, INT64_MAX, &head->count, error)))
            return FALSE;
    }
    head->site = find_site(reader, &wanted, error);
    return head->site != NULL;
}

/* LANE*32 */
static gboolean
read_lanes(TextReader *reader, const Head *head, const char *text, uint64_t line, GError **error)
{
    Request request;

    request.count = head->count;
    request.measured = head->measured;
    request.line = line;
    return lanes_parse(text, &head->site->op, &request.lanes, error) &&
           stream_add_request(reader->stream, head->site, &request, error);
}

static gboolean
add_tile(TextReader *reader, const Head *head, TileRequest *request, char *rest, GError **error)
{
    const char *extra = next_field_word(&rest);

    if (extra != NULL)
        return fail_input(error, "%s takes fields such as %s, not lanes such as '%.40s'",
                          head->site->op.mnemonic,
                          op_is_mma(&head->site->op) ? "b.address=1024" : "address=1024", extra);
    request->count = head->count;
    request->measured = head->measured;
    return stream_add_tile(reader->stream, head->site, request, error);
}

typedef struct {
    const char *keyword;
    gboolean (*read)(TextReader *reader, char *rest, GError **error);
} Directive;

static const Directive *
find_directive(const char *word)
{
    static const Directive directives[] = {
        { "arch", read_arch },         { "kernel", read_kernel }, { "array", read_array },
        { "site", read_site },         { "note", read_note },     { "blocks", read_blocks },
        { "executed", read_executed }, { "global", read_global }, { "cubin", read_cubin },
        { "code", read_code },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(directives); i++) {
        if ((*word | 0x20) == directives[i].keyword[0] &&
            g_ascii_strcasecmp(word, directives[i].keyword) == 0)
            return &directives[i];
    }
    return NULL;
}

static gboolean
read_line(TextReader *reader, char *line, size_t length, uint64_t number, GError **error)
{
    size_t n_head_bytes = head_length(line, length);
    Head *head = head_slot(reader->heads, line, n_head_bytes);
    char *rest = line;

    if (head_matches(head, reader->era, line, n_head_bytes))
        return read_lanes(reader, head, line + n_head_bytes, number, error);
    head->era = 0;
    head->length = n_head_bytes;
    memcpy(head->text, line, MIN(n_head_bytes, sizeof head->text));

    char *word = next_field_word(&rest);

    if (word == NULL || (*word == ',' && word[strspn(word, ",")] == '\0' && next_word(&rest) == NULL))
        return TRUE;
    const Directive *directive = find_directive(word);

    if (directive != NULL)
        return directive->read(reader, rest, error);

    TileRequest tile = { .line = number };

    if (!read_head(reader, word, &rest, head, &tile.operands, error))
        return FALSE;
    if (op_is_tile(&head->site->op))
        return add_tile(reader, head, &tile, rest, error);
    if (n_head_bytes <= sizeof head->text && rest == line + n_head_bytes + 1)
        head->era = reader->era;
    return read_lanes(reader, head, rest, number, error);
}

TextReader *
text_reader_new(Stream *stream)
{
    TextReader *reader = g_new0(TextReader, 1);

    reader->stream = stream;
    reader->heads = g_new0(Head, N_HEADS);
    reader->code = code_reader_new();
    reader->era = 1;
    reader->sites = g_hash_table_new(site_hash, site_equal);
    reader->calls = g_hash_table_new(call_hash, call_equal);
    return reader;
}

void
text_reader_free(TextReader *reader)
{
    g_clear_pointer(&reader->waiting, launch_free);
    g_hash_table_unref(reader->sites);
    g_hash_table_unref(reader->calls);
    g_free(reader->heads);
    code_reader_free(reader->code);
    g_free(reader);
}

gboolean
text_reader_read(TextReader *reader, Input *input, GError **error)
{
    char *line;
    size_t length;

    while (input_next_line(input, &line, &length, error)) {
        uint64_t number = input_line_number(input);

        if (line == NULL)
            return begin_waiting_launch(reader, error) || input_blame_line(input, error);
        if (!read_line(reader, line, length, number, error))
            return input_blame_line(input, error);
        if (number % LINES_PER_PROGRESS == 0)
            stream_report_progress(reader->stream, input_fraction(input));
    }
    return FALSE;
}

gboolean
text_trace_read(Input *input, Stream *stream, GError **error)
{
    g_autoptr(TextReader) reader = text_reader_new(stream);

    return text_reader_read(reader, input, error);
}

/* A trace's first line begins with a keyword or a mnemonic, or at least goes on like a request. */
bool
text_trace_recognise(const char *head, size_t size)
{
    g_autoptr(Input) input = input_new_for_bytes("", head, size);
    char *line;
    size_t length;
    Op op;

    while (input_next_line(input, &line, &length, NULL) && line != NULL) {
        const char *word = next_field_word(&line);

        if (word != NULL)
            return find_directive(word) != NULL || op_parse(word, &op, NULL) ||
                   (g_ascii_isalpha(*word) &&
                    g_regex_match_simple("^(\\s*\\w+=\\S*+)*([\\s,]*+(\\d[\\w:]*+|-)){8}", line, G_REGEX_RAW,
                                         0));
    }
    return true;
}
