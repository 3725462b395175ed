/* A debug build puts the variables elsewhere than an optimised one. So their places come from the kernel's
 * own cubin, and only their types from the debug build. */
#include "sass/binary/shared_arrays.h"

#include "sass/binary/debug_info.h"
#include "sass/binary/names.h"

#include <string.h>

enum {
    LARGEST_ELEMENT_BYTES = 128, /* a larger struct is split into its members */
    MOST_STRUCTS_SPLIT = 16,     /* of one array */
    MOST_ARRAYS = 256,
    SHARED_ADDRESS_CLASS = 8, /* PTX Writer's Guide to Interoperability, "Address Class Codes" */
};

/* A shared variable, or a pointer into dynamic shared memory. */
typedef struct {
    const char *name, *symbol;
    Dwarf_Die die;
    bool is_pointer;
    uint32_t address_bytes; /* of a pointer */
} Declaration;

typedef struct {
    const DebugInfo *info;
    const PtxText *text;
    GHashTable *functions; /* the symbols of those that the kernel may run */
    const char *kernel;
    PtxLaunch launch;
    GArray *declarations; /* Declaration */
    GPtrArray *arrays;
    GStringChunk *type_names;
    unsigned n_steps;
} Reader;

static char *
name_of(const char *symbol)
{
    g_autofree char *qualified = name_demangle(symbol);

    return name_plain(qualified);
}

static Array
array_of(const SharedVariable *variable, const char *name, uint32_t dynamic_bytes)
{
    return (Array){ name, variable->base_bytes, variable->is_extern ? dynamic_bytes : variable->size_bytes,
                    .storage = variable->is_extern ? STORAGE_EXTERN : STORAGE_STATIC };
}

/* The optimiser may cut a small variable into parts, whose names have a $. */
static void
add_array(GPtrArray *arrays, const Array *array)
{
    if (array->size_bytes > 0 && !strchr(array->name, '$') && arrays->len < MOST_ARRAYS &&
        array_check(array, NULL))
        g_ptr_array_add(arrays, array_copy(array));
}

GPtrArray *
shared_arrays_named(const Cubin *cubin, const Function *kernel, uint32_t dynamic_bytes)
{
    GPtrArray *arrays = g_ptr_array_new_with_free_func((GDestroyNotify) array_free);
    g_autoptr(PtxText) text = ptx_text_read(cubin);
    g_autoptr(GArray) variables = ptx_shared_variables(text, cubin, kernel);

    for (unsigned i = 0; i < variables->len; i++) {
        const SharedVariable *variable = &g_array_index(variables, SharedVariable, i);
        g_autofree char *name = name_of(variable->symbol);
        Array array = array_of(variable, name, dynamic_bytes);

        add_array(arrays, &array);
        dynamic_bytes = variable->is_extern ? 0 : dynamic_bytes;
    }
    return arrays;
}

/* The name of a PTX register is packed into its number, a byte for each letter. A stack slot is an offset. */
static char *
location_of(const Reader *reader, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operations;
    size_t n;

    if (reader->info->getlocation(reader->info->attr(variable, DW_AT_location, &attribute), &operations,
                                  &n) != 0 ||
        n == 0)
        return NULL;
    if (operations[n - 1].atom == DW_OP_plus_uconst)
        return g_strdup_printf("[%%SP+%" G_GUINT64_FORMAT "]", (uint64_t) operations[n - 1].number);

    uint64_t letters = GUINT64_TO_LE(operations->number);

    return operations->atom == DW_OP_regx ? g_strreverse(g_strndup((const char *) &letters, sizeof letters))
                                          : NULL;
}

static void
note_variable(Reader *reader, Dwarf_Die *die, GHashTable *constants)
{
    const DebugInfo *info = reader->info;
    g_autofree char *location = constants ? location_of(reader, die) : NULL;
    const PtxValue *value = location ? g_hash_table_lookup(constants, location) : NULL;
    Declaration declaration = { info->diename(die), die_symbol(info, die), *die };
    Dwarf_Die type;

    if (!declaration.name || !die_type(info, die, &type))
        return;
    declaration.is_pointer =
        value && value->points_into_dynamic && (uint64_t) value->number < SHARED_LIMIT_BYTES &&
        (info->tag(&type) == DW_TAG_pointer_type || info->tag(&type) == DW_TAG_reference_type);
    declaration.address_bytes = declaration.is_pointer ? value->number : 0;
    if (declaration.is_pointer || die_number(info, die, DW_AT_address_class) == SHARED_ADDRESS_CLASS)
        g_array_append_val(reader->declarations, declaration);
}

/* `constants` are those of the function around the scope, if the kernel may run it. */
static void
find_declarations(Reader *reader, Dwarf_Die *scope, GHashTable *constants, unsigned depth)
{
    Dwarf_Die die;

    FOR_CHILDREN (reader->info, scope, &die) {
        int tag = reader->info->tag(&die);
        const char *symbol = tag == DW_TAG_subprogram ? die_symbol(reader->info, &die) : NULL;
        g_autoptr(GHashTable) own = NULL;

        if (symbol && g_hash_table_contains(reader->functions, symbol)) {
            PtxLaunch launch = reader->launch;

            launch.read_parameter = g_str_equal(symbol, reader->kernel) ? launch.read_parameter : NULL;
            own = ptx_constants(reader->text, symbol, &launch);
        }
        if (tag == DW_TAG_variable)
            note_variable(reader, &die, constants);
        else if (depth < MAX_DIE_NESTING)
            find_declarations(reader, &die, tag == DW_TAG_subprogram ? own : constants, depth + 1);
    }
}

/* A typedef keeps its name. `plain` is the type without typedefs and qualifiers. */
static const char *
spell_type(const Reader *reader, Dwarf_Die *spelled, Dwarf_Die *plain)
{
    const DebugInfo *info = reader->info;
    const char *name = info->diename(spelled) ? info->diename(spelled) : info->diename(plain);

    if (!name)
        name = info->tag(plain) == DW_TAG_pointer_type ? "void *" : "struct";

    g_autofree char *qualified =
        g_strconcat(info->tag(spelled) == DW_TAG_volatile_type ? "volatile " : "", name, NULL);

    return g_string_chunk_insert_const(reader->type_names, qualified);
}

/* Adds the type's dimensions to the array, and names its elements. `element` gets their type. Only the first
 * dimension may be left open, and the array's size then fills it in. */
static bool
read_shape(const Reader *reader, Dwarf_Die *holder, Array *array, Dwarf_Die *element)
{
    const DebugInfo *info = reader->info;
    Dwarf_Attribute attribute;
    Dwarf_Die dimension, spelled;
    Dwarf_Word element_bytes;

    *element = *holder;
    for (unsigned depth = 0; depth == 0 || info->tag(element) == DW_TAG_array_type; depth++) {
        FOR_CHILDREN (info, element, &dimension) {
            if (depth > 0 && array->rank < MAX_ARRAY_RANK)
                array->shape[array->rank++] =
                    MIN(die_number(info, &dimension, DW_AT_count), SHARED_LIMIT_BYTES);
        }
        if (depth > MAX_ARRAY_RANK ||
            !info->formref_die(info->attr_integrate(element, DW_AT_type, &attribute), &spelled) ||
            !die_type(info, element, element))
            return false;
    }
    if (info->aggregate_size(element, &element_bytes) != 0 || element_bytes == 0 ||
        element_bytes > array->size_bytes)
        return false;
    array->element_bytes = element_bytes;
    array->element_type = spell_type(reader, &spelled, element);

    uint64_t inner_bytes = element_bytes;

    for (unsigned axis = 1; axis < array->rank; axis++)
        inner_bytes = MIN(inner_bytes * array->shape[axis], SHARED_LIMIT_BYTES + 1);
    if (array->rank > 0 && array->shape[0] == 0 && inner_bytes > 0)
        array->shape[0] = array->size_bytes / inner_bytes;
    inner_bytes *= array->rank > 0 ? array->shape[0] : 1;

    bool fits = inner_bytes > 0 && inner_bytes <= array->size_bytes;

    array->size_bytes = fits ? inner_bytes : array->size_bytes;
    return fits;
}

static void add_typed(Reader *reader, Dwarf_Die *holder, Array array, const char *separator);

static void
add_members(Reader *reader, Dwarf_Die *type, const Array *whole, const char *separator)
{
    Dwarf_Die member;

    FOR_CHILDREN (reader->info, type, &member) {
        const char *own_name = die_member_name(reader->info, &member);
        g_autofree char *name =
            own_name ? g_strconcat(whole->name, separator, own_name, NULL) : g_strdup(whole->name);
        uint64_t offset = die_member_offset(reader->info, &member);

        if (reader->info->tag(&member) == DW_TAG_member && offset < whole->size_bytes &&
            strlen(name) < MAX_DIE_NESTING && ++reader->n_steps < MOST_ARRAYS * MOST_STRUCTS_SPLIT)
            add_typed(reader, &member,
                      (Array){ name, whole->base_bytes + offset, whole->size_bytes - offset,
                               .storage = STORAGE_MEMBER },
                      own_name ? "." : separator);
    }
}

/* `holder` is the variable, member or pointer type whose DW_AT_type describes the array. The members of a
 * union overlap, so its bytes stay unnamed, and the accesses tell its tiles apart. */
static void
add_typed(Reader *reader, Dwarf_Die *holder, Array array, const char *separator)
{
    Array untyped = { array.name, array.base_bytes, array.size_bytes, .storage = array.storage };
    Dwarf_Die element;

    if (!read_shape(reader, holder, &array, &element)) {
        if (array.storage != STORAGE_MEMBER)
            add_array(reader->arrays, &untyped);
        return;
    }

    int tag = reader->info->tag(&element);
    uint32_t count = array.size_bytes / array.element_bytes;
    bool is_large =
        array.element_bytes > LARGEST_ELEMENT_BYTES && array.rank <= 1 && count <= MOST_STRUCTS_SPLIT;

    if (array.alignment_bytes <= (array.element_bytes & -array.element_bytes))
        array.alignment_bytes = 0;
    if (!is_large)
        add_array(reader->arrays, &array);
    for (uint32_t i = 0; is_large && tag != DW_TAG_union_type && i < count; i++) {
        bool is_indexed = array.rank == 1 && (count > 1 || *separator == '.');
        g_autofree char *name = is_indexed ? g_strdup_printf("%s[%u]", array.name, i) : g_strdup(array.name);

        add_members(reader, &element,
                    &(Array){ name, array.base_bytes + i * array.element_bytes, array.element_bytes },
                    is_indexed ? "." : separator);
    }
}

/* The symbols of static functions' variables differ from one compilation to the next, so a name and size will
 * do. */
static Declaration *
find_declaration(const Reader *reader, const SharedVariable *variable, const char *name)
{
    Declaration *found = NULL;

    for (unsigned i = 0; i < reader->declarations->len; i++) {
        Declaration *declaration = &g_array_index(reader->declarations, Declaration, i);
        Dwarf_Word size_bytes;
        Dwarf_Die type;
        /* nvcc gives a variable of a namespace its symbol for a name. */
        g_autofree char *declared = name_of(declaration->name);

        if (declaration->is_pointer || !g_str_equal(declared, name))
            continue;
        if (g_strcmp0(declaration->symbol, variable->symbol) == 0)
            return declaration;
        if (!found && (variable->is_extern || (die_type(reader->info, &declaration->die, &type) &&
                                               reader->info->aggregate_size(&type, &size_bytes) == 0 &&
                                               size_bytes == variable->size_bytes)))
            found = declaration;
    }
    return found;
}

static int
compare_addresses(const void *a, const void *b)
{
    return (int) ((const Declaration *) a)->address_bytes - (int) ((const Declaration *) b)->address_bytes;
}

static Dwarf_Word
target_bytes(const Reader *reader, Declaration *pointer)
{
    Dwarf_Word size_bytes;
    Dwarf_Die type;

    return die_type(reader->info, &pointer->die, &type) && die_type(reader->info, &type, &type) &&
                   reader->info->aggregate_size(&type, &size_bytes) == 0
               ? size_bytes
               : 0;
}

/* The pointers into the buffer, in address order, one for each address. Those into the struct or the row of
 * another do not count, nor does a pointer to bytes where one has a type. Empty if two types claim one
 * address, for then the pieces overlap. */
static GArray *
list_pieces(const Reader *reader, const Array *buffer)
{
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(Declaration));
    g_autoptr(GArray) sorted = g_array_copy(reader->declarations);

    g_array_sort(sorted, compare_addresses);
    for (unsigned i = 0; i < sorted->len; i++) {
        Declaration *pointer = &g_array_index(sorted, Declaration, i);
        Declaration *last = pieces->len > 0 ? &g_array_index(pieces, Declaration, pieces->len - 1) : NULL;
        Dwarf_Word size_bytes = target_bytes(reader, pointer),
                   last_bytes = last ? target_bytes(reader, last) : 0;

        if (!pointer->is_pointer || pointer->address_bytes - buffer->base_bytes >= buffer->size_bytes ||
            size_bytes == 0)
            continue;
        if (!last || pointer->address_bytes >= last->address_bytes + last_bytes)
            g_array_append_val(pieces, *pointer);
        else if (pointer->address_bytes == last->address_bytes && last_bytes == 1 && size_bytes > 1)
            *last = *pointer;
        else if (size_bytes != last_bytes && size_bytes > 1 && last_bytes <= LARGEST_ELEMENT_BYTES)
            return g_array_set_size(pieces, 0);
    }
    return pieces;
}

/* A piece runs to the next one. Returns how many bytes lie before the first. */
static uint32_t
add_pieces(Reader *reader, const Array *buffer)
{
    g_autoptr(GArray) pieces = list_pieces(reader, buffer);
    uint32_t end_byte = buffer->base_bytes + buffer->size_bytes;

    for (unsigned i = pieces->len; i-- > 0;) {
        Declaration *pointer = &g_array_index(pieces, Declaration, i);
        Dwarf_Die type, target;

        if (!die_type(reader->info, &pointer->die, &type) || !die_type(reader->info, &type, &target))
            continue;

        bool is_reference = reader->info->tag(&type) == DW_TAG_reference_type;
        Array piece = { pointer->name, pointer->address_bytes, end_byte - pointer->address_bytes,
                        .rank = !is_reference, .storage = STORAGE_POINTER };

        add_typed(reader, &type, piece, is_reference ? "." : "->");
        end_byte = pointer->address_bytes;
    }
    return end_byte - buffer->base_bytes;
}

/* Extern arrays are all one memory. The first stands for it, and the others become its aliases. */
static void
add_variable(Reader *reader, const SharedVariable *variable, uint32_t dynamic_bytes, Array **first_extern)
{
    g_autofree char *name = name_of(variable->symbol);
    Declaration *declaration = find_declaration(reader, variable, name);
    Array array = array_of(variable, name, dynamic_bytes);
    unsigned n_before = reader->arrays->len;

    array.alignment_bytes = variable->alignment_bytes;
    if (declaration)
        add_typed(reader, &declaration->die, array, ".");
    else
        add_array(reader->arrays, &array);
    if (!variable->is_extern || reader->arrays->len != n_before + 1)
        return;
    if (*first_extern == NULL) {
        *first_extern = reader->arrays->pdata[n_before];
        return;
    }

    Array *alias = g_ptr_array_steal_index(reader->arrays, n_before);

    alias->alias = (*first_extern)->alias;
    (*first_extern)->alias = alias;
}

GPtrArray *
shared_arrays_typed(const Cubin *cubin, const Function *kernel, uint32_t dynamic_bytes, DebugBuild debug,
                    PtxLaunch launch)
{
    g_autoptr(DebugInfo) info = debug_info_open(debug.cubin, NULL);

    if (!info || !info->dwarf)
        return NULL;

    g_autoptr(PtxText) own_text = ptx_text_read(cubin);
    g_autoptr(PtxText) text = ptx_text_read(debug.cubin);
    g_autoptr(GArray) variables = ptx_shared_variables(own_text, cubin, kernel);
    g_autoptr(GArray) declarations = g_array_new(FALSE, FALSE, sizeof(Declaration));
    g_autoptr(GHashTable) functions = ptx_reachable_functions(text, debug.function->symbol);
    g_autoptr(GStringChunk) type_names = g_string_chunk_new(BANK_ROW_BYTES);
    Reader reader = { info,
                      text,
                      functions,
                      debug.function->symbol,
                      launch,
                      declarations,
                      g_ptr_array_new_with_free_func((GDestroyNotify) array_free),
                      type_names };
    Array *first_extern = NULL;
    Dwarf_Die unit;

    reader.launch.dynamic_base_bytes = cubin_shared_start(cubin) + kernel->shared_bytes;
    for (Dwarf_Off offset = 0; debug_info_next_unit(info, &offset, &unit);)
        find_declarations(&reader, &unit, NULL, 0);
    dynamic_bytes =
        add_pieces(&reader, &(Array){ .base_bytes = reader.launch.dynamic_base_bytes, dynamic_bytes });
    for (unsigned i = 0; i < variables->len; i++)
        add_variable(&reader, &g_array_index(variables, SharedVariable, i), dynamic_bytes, &first_extern);
    return reader.arrays;
}
