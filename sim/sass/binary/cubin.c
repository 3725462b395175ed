#include "sass/binary/cubin.h"

#include "base/error.h"
#include "model/sm.h"
#include "sass/binary/names.h"

#include <string.h>

/* NVIDIA does not document these; `cuobjdump -elf` prints them by name. */
enum {
    SYMBOL_CUDA_OBJECT = 13,
    FIRST_ABI_WITH_SM_IN_SECOND_BYTE = 8,
    /* From sm_90 on, a kernel's shared section starts with the bytes that the driver reserves. */
    FIRST_SM_WITH_RESERVED_START = 90,
};

/* The call graph is four lists of pairs, each headed by (0, -number). */
enum {
    CALLS_DIRECT = 1,
    CALLS_ADDRESS_TAKEN,
    CALLS_THROUGH_POINTER,
    CALLS_POINTER_TARGETS,
};

struct Cubin {
    char *path;
    GMappedFile *file;
    ElfImage *image;
    bool debug;
    GStringChunk *strings;
    GPtrArray *functions;
    GHashTable *by_symbol;
    Function **by_section;
};

static const char *
keep(Cubin *cubin, char *text)
{
    const char *kept = g_string_chunk_insert(cubin->strings, text);

    g_free(text);
    return kept;
}

static void
function_free(void *data)
{
    Function *function = data;

    g_array_unref(function->parameters);
    g_array_unref(function->arrays);
    g_ptr_array_unref(function->callees);
    g_free(function);
}

static void
add_function(Cubin *cubin, uint32_t index)
{
    const ElfSymbol *symbol = &cubin->image->symbols[index];
    const ElfSection *code = &cubin->image->sections[symbol->section];

    if (!elf_symbol_starts_code(cubin->image, symbol) || cubin->by_section[symbol->section])
        return;

    Function *function = g_new0(Function, 1);

    function->symbol = symbol->name;
    function->signature = keep(cubin, name_demangle(symbol->name));
    function->name = keep(cubin, name_without_types(function->signature));
    function->plain_name = keep(cubin, name_plain(function->name));
    function->is_kernel = symbol->is_kernel;
    function->code_bytes = code->size_bytes;
    function->registers = code->info >> 24;
    function->parameters = g_array_new(FALSE, TRUE, sizeof(Parameter));
    function->arrays = g_array_new(FALSE, TRUE, sizeof(Array));
    function->callees = g_ptr_array_new();
    function->symbol_index = index;
    function->section_index = symbol->section;
    cubin->by_section[symbol->section] = function;
    g_ptr_array_add(cubin->functions, function);
    g_hash_table_insert(cubin->by_symbol, (char *) function->symbol, function);
}

static Function *
function_of_symbol(const Cubin *cubin, uint32_t index)
{
    Function *function =
        index < cubin->image->n_symbols ? cubin->by_section[cubin->image->symbols[index].section] : NULL;

    return function && function->symbol_index == index ? function : NULL;
}

/* The function that a section such as ".nv.shared.NAME" belongs to. */
static Function *
owner_of(const Cubin *cubin, const ElfSection *section, const char *prefix)
{
    if (!g_str_has_prefix(section->name, prefix))
        return NULL;
    return g_hash_table_lookup(cubin->by_symbol, section->name + strlen(prefix));
}

static void
apply_attribute(Function *function, const Attribute *attribute)
{
    const uint32_t *words = attribute->words;
    Dim3 size = { words[0], words[1], words[2] };
    unsigned ordinal;
    Parameter parameter;

    if (attribute_parameter(attribute, &ordinal, &parameter)) {
        g_array_set_size(function->parameters, MAX(function->parameters->len, ordinal + 1));
        g_array_index(function->parameters, Parameter, ordinal) = parameter;
    }
    switch (attribute->kind) {
    case ATTRIBUTE_MAX_THREADS:
        function->max_threads = dim3_volume(size);
        break;
    case ATTRIBUTE_PARAMETER_BANK:
        function->first_parameter = words[1] & 0xffff;
        break;
    case ATTRIBUTE_REQUIRED_BLOCK:
        function->required_block = size;
        break;
    case ATTRIBUTE_REGISTERS:
        function->registers = words[1];
        break;
    case ATTRIBUTE_BLOCKS_ARE_CLUSTERS:
        function->grid_counts_clusters = true;
        break;
    case ATTRIBUTE_CLUSTER:
        function->cluster = size;
        break;
    default:
        break;
    }
}

static void
read_attributes(Cubin *cubin, const ElfSection *section, Function *owner)
{
    Attribute attribute;

    for (uint64_t offset = 0; attribute_next(section, &offset, &attribute);) {
        Function *function =
            attribute.kind == ATTRIBUTE_REGISTERS ? function_of_symbol(cubin, attribute.words[0]) : owner;

        if (function)
            apply_attribute(function, &attribute);
    }
}

static void
read_call_graph(Cubin *cubin, const ElfSection *section)
{
    g_autoptr(GPtrArray) address_taken = g_ptr_array_new();
    uint32_t list = 0;

    for (uint64_t at = 0; section->bytes && at + 8 <= section->size_bytes; at += 8) {
        uint32_t first = elf_section_read(section, at, 4), second = elf_section_read(section, at + 4, 4);
        Function *function = function_of_symbol(cubin, first), *callee = function_of_symbol(cubin, second);

        if (first == 0)
            list = -second;
        else if (function && callee && (list == CALLS_DIRECT || list == CALLS_POINTER_TARGETS))
            g_ptr_array_add(function->callees, callee);
        else if (function && list == CALLS_ADDRESS_TAKEN && !function->is_kernel)
            g_ptr_array_add(address_taken, function);
        else if (function && list == CALLS_THROUGH_POINTER)
            g_ptr_array_extend(function->callees, address_taken, NULL, NULL);
    }
}

static void
read_section(Cubin *cubin, const ElfSection *section)
{
    Function *owner;

    if (strcmp(section->name, ".nv_debug_info_reg_sass") == 0) {
        /* Triton writes .debug_info for optimised code; only -G describes the registers. */
        cubin->debug = true;
    } else if (strcmp(section->name, ".nv.callgraph") == 0) {
        read_call_graph(cubin, section);
    } else if (g_str_has_prefix(section->name, ".nv.info")) {
        read_attributes(cubin, section, owner_of(cubin, section, FUNCTION_ATTRIBUTES_PREFIX));
    } else if ((owner = owner_of(cubin, section, ".nv.shared."))) {
        uint32_t reserved = cubin_shared_start(cubin);

        owner->shared_end_bytes = MIN(section->size_bytes, SHARED_LIMIT_BYTES);
        owner->shared_bytes = owner->shared_end_bytes - MIN(reserved, owner->shared_end_bytes);
    }
}

static void
add_array(Cubin *cubin, const ElfSymbol *symbol)
{
    Function *owner = owner_of(cubin, &cubin->image->sections[symbol->section], ".nv.shared.");

    if (!owner || (symbol->type != STT_OBJECT && symbol->type != SYMBOL_CUDA_OBJECT) ||
        symbol->size_bytes == 0 || symbol->value >= owner->shared_end_bytes ||
        symbol->size_bytes > owner->shared_end_bytes - symbol->value)
        return;

    g_autofree char *qualified = name_demangle(symbol->name);
    Array array = {
        .name = keep(cubin, name_plain(qualified)),
        .base_bytes = symbol->value,
        .size_bytes = symbol->size_bytes,
    };

    g_array_append_val(owner->arrays, array);
}

static ElfImage *
read_image(GMappedFile *file, GError **error)
{
    const char *bytes = g_mapped_file_get_contents(file);
    size_t size = g_mapped_file_get_length(file);
    ElfImage *image = elf_image_read(bytes, size);

    if (!image)
        (void) fail_input(error,
                          elf_is_cubin(bytes, size) ? "the cubin is damaged or cut short" : "not a cubin");
    return image;
}

Cubin *
cubin_open(const char *path, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    ElfImage *image = file ? read_image(file, error) : NULL;

    if (!image)
        return NULL;

    Cubin *cubin = g_new0(Cubin, 1);

    cubin->path = g_canonicalize_filename(path, NULL);
    cubin->file = g_steal_pointer(&file);
    cubin->image = image;
    cubin->strings = g_string_chunk_new(4096);
    cubin->functions = g_ptr_array_new_with_free_func(function_free);
    cubin->by_symbol = g_hash_table_new(g_str_hash, g_str_equal);
    cubin->by_section = g_new0(Function *, image->n_sections);
    for (size_t i = 0; i < image->n_symbols; i++)
        add_function(cubin, i);
    for (size_t i = 0; i < image->n_sections; i++)
        read_section(cubin, &image->sections[i]);
    for (size_t i = 0; i < image->n_symbols; i++)
        add_array(cubin, &image->symbols[i]);
    return cubin;
}

void
cubin_free(Cubin *cubin)
{
    if (!cubin)
        return;
    g_free(cubin->by_section);
    g_hash_table_unref(cubin->by_symbol);
    g_ptr_array_unref(cubin->functions);
    g_string_chunk_free(cubin->strings);
    elf_image_free(cubin->image);
    g_mapped_file_unref(cubin->file);
    g_free(cubin->path);
    g_free(cubin);
}

const char *
cubin_path(const Cubin *cubin)
{
    return cubin->path;
}

const ElfImage *
cubin_image(const Cubin *cubin)
{
    return cubin->image;
}

unsigned
cubin_sm(const Cubin *cubin)
{
    const Elf64_Ehdr *header = &cubin->image->header;

    return header->e_flags >> (header->e_ident[EI_ABIVERSION] >= FIRST_ABI_WITH_SM_IN_SECOND_BYTE ? 8 : 0) &
           0xff;
}

/* CUDA 12 keeps it in the header's flags, and CUDA 13 after the owner's name and a version in a note. */
unsigned
cubin_ptx_sm(const Cubin *cubin)
{
    const ElfImage *image = cubin->image;

    if (image->header.e_ident[EI_ABIVERSION] < FIRST_ABI_WITH_SM_IN_SECOND_BYTE)
        return image->header.e_flags >> 16 & 0xff;
    for (size_t i = 0; i < image->n_sections; i++)
        if (strcmp(image->sections[i].name, ".note.nv.cuinfo") == 0 ||
            strcmp(image->sections[i].name, ".note.nv.cuver") == 0)
            return elf_section_read(&image->sections[i], sizeof(Elf64_Nhdr) + sizeof "NVIDIA Corp" + 2, 2);
    return cubin_sm(cubin);
}

uint32_t
cubin_shared_start(const Cubin *cubin)
{
    return cubin_sm(cubin) >= FIRST_SM_WITH_RESERVED_START ? RESERVED_SHARED_BYTES : 0;
}

bool
cubin_is_debug(const Cubin *cubin)
{
    return cubin->debug;
}

const GPtrArray *
cubin_functions(const Cubin *cubin)
{
    return cubin->functions;
}

const Function *
cubin_function(const Cubin *cubin, const char *symbol)
{
    return g_hash_table_lookup(cubin->by_symbol, symbol);
}
