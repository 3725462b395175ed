#include "sass/isa/listing.h"

#include "base/error.h"
#include "sass/binary/disassembly.h"
#include "sass/isa/frames.h"
#include "sass/isa/operand.h"
#include "sass/isa/spills.h"

#include <string.h>

enum {
    IMMEDIATE_OFFSET_BYTES = 4,
};

typedef struct {
    Listing listing;
    GArray *instructions;
    GPtrArray *operands; /* one block per instruction */
    GStringChunk *strings;
    GHashTable *labels;
} ListingStore;

static void
add_with_callees(GPtrArray *functions, const Function *root)
{
    guint next = functions->len;

    if (!g_ptr_array_find(functions, root, NULL))
        g_ptr_array_add(functions, (Function *) root);
    for (; next < functions->len; next++) {
        const GPtrArray *callees = ((const Function *) functions->pdata[next])->callees;

        for (guint i = 0; i < callees->len; i++)
            if (!g_ptr_array_find(functions, callees->pdata[i], NULL))
                g_ptr_array_add(functions, callees->pdata[i]);
    }
}

static bool
is_position(const char *line)
{
    return g_str_has_prefix(line, "//## File");
}

/* nvdisasm prints a position only where it changes, even from one function to the next. Some device functions
 * have none at all, so only a kernel starts at the `latest`. */
static GPtrArray *
start_section(const Function *function, GPtrArray *latest)
{
    return function && function->is_kernel ? g_ptr_array_copy(latest, NULL, NULL) : g_ptr_array_new();
}

/* Cuts the text up in place. Returns, for each Function, the lines of its section. */
static GHashTable *
split_sections(const Cubin *cubin, char *text)
{
    GHashTable *sections = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify) g_ptr_array_unref);
    g_autoptr(GPtrArray) latest = g_ptr_array_new(); /* the lines of a position */
    GPtrArray *lines = NULL;
    char *rest = NULL;

    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        line += strspn(line, " \t");
        if (g_str_has_prefix(line, ".section") && g_ascii_isspace(line[strlen(".section")])) {
            char *name = strstr(line, ".text.");

            line[strcspn(line, ",")] = '\0';

            const Function *function = name ? cubin_function(cubin, name + strlen(".text.")) : NULL;

            lines = start_section(function, latest);
            g_hash_table_insert(sections, (Function *) function, lines);
        } else if (lines) {
            if (is_position(line) && (lines->len == 0 || !is_position(lines->pdata[lines->len - 1])))
                g_ptr_array_set_size(latest, 0);
            if (is_position(line))
                g_ptr_array_add(latest, line);
            g_ptr_array_add(lines, line);
        }
    }
    return sections;
}

/* The text after an instruction's offset comment; NULL for any other line. */
static const char *
instruction_text(const char *line, uint64_t *offset)
{
    char *end;

    if (!g_str_has_prefix(line, "/*"))
        return NULL;
    *offset = g_ascii_strtoull(line + 2, &end, 16);
    return g_str_has_prefix(end, "*/") ? end + 2 + strspn(end + 2, " \t") : NULL;
}

/* Returns the pc after the function. */
static uint64_t
add_labels(ListingStore *store, const GPtrArray *lines, uint64_t pc)
{
    for (guint i = 0; i < lines->len; i++) {
        const char *line = lines->pdata[i];
        uint64_t offset;

        if (instruction_text(line, &offset))
            pc += INSTRUCTION_BYTES;
        else if (g_str_has_suffix(line, ":"))
            g_hash_table_insert(store->labels, g_strndup(line, strlen(line) - 1), GSIZE_TO_POINTER(pc + 1));
    }
    return pc;
}

/* Cuts off the next word. Commas and spaces both separate operands, as in "BRX R2 -0x3f0", but not in "c[0x0]
 * [0x8]". */
static char *
next_word(char **rest)
{
    char *word = *rest + strspn(*rest, ", "), *end = word;

    for (int depth = 0;
         *end && (depth > 0 || (*end != ',' && (*end != ' ' || (end[-1] == ']' && end[1] == '[')))); end++)
        depth += (*end == '(' || *end == '[' || *end == '{') - (*end == ')' || *end == ']' || *end == '}');
    *rest = end + (*end != '\0');
    *end = '\0';
    return *word ? word : NULL;
}

/* nvdisasm adds remarks in (*"..."*). That of an indirect branch lists where it can go. */
static void
read_remark(ListingStore *store, char *remark, Instruction *instruction)
{
    char *labels = strstr(remark, "BRANCH_TARGETS "), *rest = NULL;

    if (!labels)
        return;

    GArray *targets = g_array_new(FALSE, FALSE, sizeof(uint64_t));

    for (char *label = strtok_r(labels, " ,\"", &rest); label; label = strtok_r(NULL, " ,\"", &rest)) {
        uint64_t pc = listing_start_of(&store->listing, label);

        if (pc != NO_PC)
            g_array_append_val(targets, pc);
    }
    instruction->n_table_targets = targets->len;
    instruction->table_targets = (const uint64_t *) g_array_free(targets, FALSE);
    g_ptr_array_add(store->operands, (void *) instruction->table_targets);
}

static void
parse_instruction(ListingStore *store, const char *text, const OperandContext *context,
                  Instruction *instruction)
{
    g_autofree char *copy = g_strdup(text);
    char *rest = copy, *remark = strstr(copy, "(*\"");
    Operand operands[MAX_OPERANDS];

    if (remark) {
        *remark = '\0';
        read_remark(store, remark + 1, instruction);
    }
    copy[strcspn(copy, ";")] = '\0';
    instruction->text = g_string_chunk_insert(store->strings, g_strchomp(copy));

    const char *guard = copy[0] == '@' ? next_word(&rest) + 1 : "PT";
    char *mnemonic = next_word(&rest);

    if (!mnemonic)
        mnemonic = rest;
    instruction->guard = operand_parse(guard, context);
    instruction->mnemonic = g_string_chunk_insert_const(store->strings, mnemonic);
    instruction->opcode = opcode_find(mnemonic);
    for (char *word; instruction->n_operands < MAX_OPERANDS && (word = next_word(&rest));)
        operands[instruction->n_operands++] = operand_parse(word, context);
    instruction->operands = g_memdup2(operands, instruction->n_operands * sizeof *operands);
    g_ptr_array_add(store->operands, (void *) instruction->operands);
}

static gboolean
add_instructions(ListingStore *store, const Function *function, const GPtrArray *lines, Frames *frames,
                 GError **error)
{
    uint64_t start = (uint64_t) store->instructions->len * INSTRUCTION_BYTES;
    const ElfSection *code = &cubin_image(store->listing.cubin)->sections[function->section_index];
    OperandContext context = { store->strings, store->labels, start, start };

    frames_reset(frames);
    for (guint i = 0; i < lines->len; i++) {
        uint64_t offset;
        const char *text = instruction_text(lines->pdata[i], &offset);

        if (is_position(lines->pdata[i])) {
            frames_add(frames, lines->pdata[i]);
            continue;
        }

        Instruction instruction = { .pc = context.pc, .function = function };

        frames_take(frames, &instruction.at, &instruction.frames);
        if (!text)
            continue;
        if (start + offset != context.pc)
            return fail_input(error, "cannot follow nvdisasm's output for %s at '%s'", function->name,
                              (const char *) lines->pdata[i]);
        if (code->bytes && offset + INSTRUCTION_BYTES <= code->size_bytes)
            instruction.encoding = code->bytes + offset;
        context.immediate = elf_section_read(code, offset + IMMEDIATE_OFFSET_BYTES, 4);
        parse_instruction(store, text, &context, &instruction);
        g_array_append_val(store->instructions, instruction);
        context.pc += INSTRUCTION_BYTES;
    }
    return TRUE;
}

static gboolean
fill_listing(ListingStore *store, GHashTable *sections, GError **error)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(Frames) frames = frames_new(store->strings);
    uint64_t pc = 0;

    add_with_callees(functions, store->listing.function);
    for (guint i = 0; i < functions->len; i++) {
        const Function *function = functions->pdata[i];
        const GPtrArray *lines = g_hash_table_lookup(sections, function);
        uint64_t end = lines ? add_labels(store, lines, pc) : pc;

        if (end == pc)
            return fail_input(error, "nvdisasm printed no code for %s", function->name);
        pc = end;
    }
    for (guint i = 0; i < functions->len; i++)
        if (!add_instructions(store, functions->pdata[i], g_hash_table_lookup(sections, functions->pdata[i]),
                              frames, error))
            return FALSE;
    find_spills((Instruction *) store->instructions->data, store->instructions->len);
    store->listing.n_instructions = store->instructions->len;
    store->listing.instructions = (const Instruction *) store->instructions->data;
    return TRUE;
}

static ListingStore *
store_new(const Cubin *cubin, const Function *function)
{
    ListingStore *store = g_new0(ListingStore, 1);

    store->listing = (Listing){ .cubin = cubin, .function = function };
    store->instructions = g_array_new(FALSE, FALSE, sizeof(Instruction));
    store->operands = g_ptr_array_new_with_free_func(g_free);
    store->strings = g_string_chunk_new(4096);
    store->labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return store;
}

static gboolean
read_listings(const Cubin *cubin, const char *const *symbols, GPtrArray *listings, GError **error)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();

    if (cubin_sm(cubin) < OLDEST_INTERPRETED_SM)
        return fail_input(error, "machine code for sm_%u cannot be read; build for sm_75 or later",
                          cubin_sm(cubin));
    for (; *symbols; symbols++) {
        const Function *function = cubin_function(cubin, *symbols);

        if (!function)
            return fail_input(error, "the cubin has no function '%s'", *symbols);
        add_with_callees(functions, function);
        g_ptr_array_add(listings, store_new(cubin, function));
    }
    if (functions->len == 0)
        return TRUE;

    g_autofree char *text = disassembly_text(cubin, functions, error);

    if (!text)
        return FALSE;

    g_autoptr(GHashTable) sections = split_sections(cubin, text);

    for (guint i = 0; i < listings->len; i++)
        if (!fill_listing(listings->pdata[i], sections, error))
            return FALSE;
    return TRUE;
}

GPtrArray *
listing_read_many(const Cubin *cubin, const char *const *symbols, GError **error)
{
    g_autoptr(GPtrArray) listings = g_ptr_array_new_with_free_func((GDestroyNotify) listing_free);

    return read_listings(cubin, symbols, listings, error) ? g_steal_pointer(&listings) : NULL;
}

Listing *
listing_read(const Cubin *cubin, const char *symbol, GError **error)
{
    const char *symbols[] = { symbol, NULL };
    g_autoptr(GPtrArray) listings = listing_read_many(cubin, symbols, error);

    return listings ? g_ptr_array_steal_index(listings, 0) : NULL;
}

void
listing_free(Listing *listing)
{
    ListingStore *store = (ListingStore *) listing;

    if (!store)
        return;
    g_array_unref(store->instructions);
    g_ptr_array_unref(store->operands);
    g_string_chunk_free(store->strings);
    g_hash_table_unref(store->labels);
    g_free(store);
}

const Instruction *
listing_at(const Listing *listing, uint64_t pc)
{
    if (pc % INSTRUCTION_BYTES != 0 || pc / INSTRUCTION_BYTES >= listing->n_instructions)
        return NULL;
    return &listing->instructions[pc / INSTRUCTION_BYTES];
}

uint64_t
listing_start_of(const Listing *listing, const char *symbol)
{
    gsize place = GPOINTER_TO_SIZE(g_hash_table_lookup(((const ListingStore *) listing)->labels, symbol));

    return place ? place - 1 : NO_PC;
}

bool
instruction_has_modifier(const Instruction *instruction, const char *modifier)
{
    size_t length = strlen(modifier);

    for (const char *dot = strchr(instruction->mnemonic, '.'); dot; dot = strchr(dot + 1, '.'))
        if (strncmp(dot + 1, modifier, length) == 0 && (dot[length + 1] == '.' || dot[length + 1] == '\0'))
            return true;
    return false;
}

uint64_t
instruction_target(const Instruction *instruction)
{
    bool calls = instruction_does(instruction, ACTION_CALL);

    if (instruction->n_operands == 0 || !(calls || instruction_does(instruction, ACTION_BRANCH) ||
                                          instruction_does(instruction, ACTION_SET_CONVERGENCE)))
        return NO_PC;

    const Operand *last = &instruction->operands[instruction->n_operands - 1];
    OperandKind first = instruction->operands[0].kind;
    bool through_pointer = calls && (first == OPERAND_REGISTER || first == OPERAND_UNIFORM);

    return last->kind == OPERAND_TARGET && !through_pointer ? (uint64_t) last->value : NO_PC;
}
