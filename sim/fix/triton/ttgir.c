/* MLIR prints an operation on each line, so the text is read line by line:
 *
 *   #shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
 *   %tile = ttg.local_alloc : () -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable> loc(#loc9)
 *   ttg.local_store %7, %tile : tensor<32x32xf32, #blocked> -> !ttg.memdesc<...> loc(#loc4)
 *   #loc9 = loc("tile"(#loc3))
 *   #loc3 = loc("/home/me/transpose.py":26:53)
 *
 * Triton checks the edited text when it compiles it, so a mistake here can lose a fix but not give a wrong
 * one. */
#include "fix/triton/ttgir.h"

#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.$-"
#define NO_TILE G_MAXUINT

typedef struct {
    TritonSwizzle swizzle;
    char *rest; /* of its text, from the order on */
    unsigned n_axes, column_axis, row_axis;
    unsigned first_tile; /* that was allocated with it, or NO_TILE */
} SharedEncoding;

struct Ttgir {
    char **lines;
    GHashTable *encodings;  /* "#shared" -> SharedEncoding, of two or more axes */
    GHashTable *places;     /* "#loc3" -> "transpose.py:26" */
    GHashTable *operations; /* "transpose.py:26" -> "ttg.local_alloc" */
    GPtrArray *tiles;
    unsigned *tile_of_line; /* or NO_TILE */
};

/* While the lines are read, each allocation is a tile, and those that must agree point to one of them. */
typedef struct {
    Ttgir *ttgir;
    GArray *parents;
    GHashTable *owners;   /* "%tile" -> its tile + 1 */
    GHashTable *untraced; /* the set of encodings that a line uses without naming an allocation */
} TileReader;

static void
encoding_free(void *encoding)
{
    g_free(((SharedEncoding *) encoding)->rest);
    g_free(encoding);
}

static void
tile_free(void *data)
{
    TritonTile *tile = data;

    g_string_free(tile->names, TRUE);
    g_hash_table_unref(tile->places);
    g_free(tile->element_type);
    g_free(tile->order);
    g_free(tile);
}

/* The name that starts at `at`, with its % or #. */
static char *
name_at(const char *at)
{
    return g_strndup(at, 1 + strspn(at + 1, NAME_CHARACTERS));
}

static void *
look_up(GHashTable *table, const char *at)
{
    g_autofree char *name = name_at(at);

    return g_hash_table_lookup(table, name);
}

static const char *
without_folders(const char *path)
{
    return strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
}

/* The innermost frame of a location that is not in Triton's own library, as sites are named. */
static char *
read_place(const Ttgir *ttgir, const char *location)
{
    for (const char *at = location; (at = strpbrk(at, "\"#")) != NULL; at++) {
        const char *known = *at == '#' ? look_up(ttgir->places, at) : NULL;
        const char *end = *at == '"' ? strchr(at + 1, '"') : NULL;

        if (known != NULL)
            return g_strdup(known);
        if (end == NULL)
            continue;

        g_autofree char *path = g_strndup(at + 1, end - at - 1);

        if (end[1] == ':' && strstr(path, "/triton/language/") == NULL)
            return g_strdup_printf("%s:%lu", without_folders(path), strtoul(end + 2, NULL, 10));
        at = end;
    }
    return NULL;
}

static uint32_t
fetch_number(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);

    return strtoul(digits, NULL, 10);
}

static void
read_aliases(Ttgir *ttgir)
{
    g_autoptr(GRegex) swizzled =
        g_regex_new("^#\\w+ = #ttg\\.swizzled_shared<\\{vec = ([1-9]\\d{0,3}), perPhase = ([1-9]\\d{0,3}), "
                    "maxPhase = ([1-9]\\d{0,3}), (order = \\[([0-4]), ([0-4])((?:, [0-4]){0,3})\\].*)",
                    G_REGEX_RAW, 0, NULL);

    for (char **line = ttgir->lines; *line != NULL; line++) {
        g_autoptr(GMatchInfo) match = NULL;

        if (g_str_has_prefix(*line, "#loc"))
            g_hash_table_insert(ttgir->places, name_at(*line), read_place(ttgir, *line + 1));
        if (!g_regex_match(swizzled, *line, 0, &match))
            continue;

        g_autofree char *more_axes = g_match_info_fetch(match, 7);
        SharedEncoding encoding = {
            .swizzle = { fetch_number(match, 1), fetch_number(match, 2), fetch_number(match, 3) },
            .rest = g_match_info_fetch(match, 4),
            .n_axes = 2 + strlen(more_axes) / strlen(", 0"),
            .column_axis = fetch_number(match, 5),
            .row_axis = fetch_number(match, 6),
            .first_tile = NO_TILE,
        };

        g_hash_table_insert(ttgir->encodings, name_at(*line), g_memdup2(&encoding, sizeof encoding));
    }
}

static SharedEncoding *
first_encoding(const Ttgir *ttgir, const char *line)
{
    SharedEncoding *encoding = NULL;

    for (const char *at = line; encoding == NULL && (at = strchr(at, '#')) != NULL; at++)
        encoding = look_up(ttgir->encodings, at);
    return encoding;
}

static unsigned
root_of(const TileReader *reader, unsigned tile)
{
    unsigned *parents = (unsigned *) reader->parents->data;

    while (tile != NO_TILE && parents[tile] != tile)
        tile = parents[tile] = parents[parents[tile]];
    return tile;
}

/* Either may be NO_TILE. */
static unsigned
join(TileReader *reader, unsigned one, unsigned other)
{
    one = root_of(reader, one);
    other = root_of(reader, other);
    if (one != NO_TILE && other != NO_TILE)
        g_array_index(reader->parents, unsigned, MAX(one, other)) = MIN(one, other);
    return MIN(one, other);
}

/* From "2x32x32xf32, #shared". An order with fewer axes than the shape is for the last ones. */
static bool
read_shape(const char *type, const SharedEncoding *encoding, TritonTile *tile)
{
    for (char *end; g_ascii_isdigit(*type) && tile->rank < MAX_ARRAY_RANK; type = end + (*end == 'x'))
        tile->shape[tile->rank++] = strtoul(type, &end, 10) % (2UL * SHARED_LIMIT_BYTES);
    tile->element_type = g_strndup(type, strcspn(type, ","));
    tile->element_bytes = strtoul(type + strspn(type, "bfi"), NULL, 10) / 8;
    if (tile->rank < encoding->n_axes || MAX(encoding->column_axis, encoding->row_axis) >= encoding->n_axes)
        return false;
    tile->columns = tile->shape[tile->rank - encoding->n_axes + encoding->column_axis];
    tile->rows = tile->shape[tile->rank - encoding->n_axes + encoding->row_axis];
    return __builtin_popcount(tile->element_bytes) == 1 && tile->element_bytes <= sizeof(double) &&
           tile->columns > 0 && tile->rows > 0;
}

static unsigned
add_tile(TileReader *reader, const char *line, SharedEncoding *encoding)
{
    const char *type = strstr(line, "!ttg.memdesc<");
    g_autofree char *name = name_at(line);
    const char *order = strchr(encoding->rest, '[');
    TritonTile *tile = g_new0(TritonTile, 1);
    unsigned index = reader->ttgir->tiles->len;

    /* A value that Python did not name has a number. */
    tile->names = g_string_new(g_ascii_isdigit(name[1]) ? "shared memory" : name + 1);
    tile->swizzle = encoding->swizzle;
    tile->order = g_strndup(order, strcspn(order, "]") + 1);
    tile->places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (type == NULL || !read_shape(type + strlen("!ttg.memdesc<"), encoding, tile)) {
        tile_free(tile);
        return NO_TILE;
    }
    g_ptr_array_add(reader->ttgir->tiles, tile);
    g_array_append_val(reader->parents, index);
    encoding->first_tile = MIN(encoding->first_tile, index);
    return index;
}

static void
note_operation(Ttgir *ttgir, const char *line, const char *place)
{
    static const char *const operations[] = {
        "ttg.local_load",     "ttg.local_store", "ttg.async_copy_global_to_local",
        "ttg.convert_layout", "tt.reduce",       "tt.scan",
        "tt.histogram",       "tt.gather",       "ttg.local_alloc",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        if (strstr(line, operations[i]) != NULL && !g_hash_table_contains(ttgir->operations, place))
            g_hash_table_insert(ttgir->operations, g_strdup(place), (char *) operations[i]);
    }
}

static const char *
place_of_line(const Ttgir *ttgir, const char *line)
{
    const char *location = g_strrstr(line, " loc(#");

    return location != NULL ? look_up(ttgir->places, location + strlen(" loc(")) : NULL;
}

/* The tile that a line's operands belong to, or NO_TILE. */
static unsigned
trace_operands(TileReader *reader, const char *line)
{
    unsigned tile = NO_TILE;

    for (const char *at = line + (*line == '%'); (at = strchr(at, '%')) != NULL; at++)
        tile = join(reader, tile, GPOINTER_TO_UINT(look_up(reader->owners, at)) - 1);
    return tile;
}

static void
trace_lines(TileReader *reader)
{
    Ttgir *ttgir = reader->ttgir;

    for (unsigned i = 0; ttgir->lines[i] != NULL; i++) {
        const char *line = ttgir->lines[i] + strspn(ttgir->lines[i], " ");
        const char *place = place_of_line(ttgir, line);
        SharedEncoding *encoding = *line != '#' ? first_encoding(ttgir, line) : NULL;
        bool allocates = *line == '%' && strstr(line, "= ttg.local_alloc") != NULL;
        unsigned tile = encoding == NULL ? NO_TILE
                        : allocates      ? add_tile(reader, line, encoding)
                                         : trace_operands(reader, line);

        if (encoding != NULL && !allocates && tile == NO_TILE)
            g_hash_table_add(reader->untraced, encoding);
        ttgir->tile_of_line[i] = tile;
        if (*line == '%')
            g_hash_table_insert(reader->owners, name_at(line), GUINT_TO_POINTER(tile + 1));
        if (place != NULL)
            note_operation(ttgir, line, place);
    }
}

/* A use that names no allocation, such as that of a function's parameter, may mean any with its encoding. */
static void
join_untraced(TileReader *reader)
{
    Ttgir *ttgir = reader->ttgir;

    for (unsigned i = 0; ttgir->lines[i] != NULL; i++) {
        SharedEncoding *encoding = *ttgir->lines[i] != '#' ? first_encoding(ttgir, ttgir->lines[i]) : NULL;

        if (encoding != NULL && g_hash_table_contains(reader->untraced, encoding))
            ttgir->tile_of_line[i] = join(reader, ttgir->tile_of_line[i], encoding->first_tile);
    }
}

/* Keeps the first of the tiles that were joined, and numbers the lines' tiles anew. */
static void
merge_tiles(TileReader *reader)
{
    Ttgir *ttgir = reader->ttgir;
    g_autoptr(GPtrArray) all = ttgir->tiles;
    g_autofree unsigned *kept_as = g_new0(unsigned, all->len + 1);

    ttgir->tiles = g_ptr_array_new_with_free_func(tile_free);
    for (unsigned i = 0; i < all->len; i++) {
        TritonTile *tile = all->pdata[i];

        kept_as[i] = root_of(reader, i) == i ? ttgir->tiles->len : kept_as[root_of(reader, i)];
        if (kept_as[i] == ttgir->tiles->len) {
            g_ptr_array_add(ttgir->tiles, tile);
            continue;
        }
        g_string_append_printf(((TritonTile *) ttgir->tiles->pdata[kept_as[i]])->names, ", %s",
                               tile->names->str);
        tile_free(tile);
    }
    for (unsigned i = 0; ttgir->lines[i] != NULL; i++) {
        if (ttgir->tile_of_line[i] == NO_TILE)
            continue;
        ttgir->tile_of_line[i] = kept_as[ttgir->tile_of_line[i]];

        TritonTile *tile = ttgir->tiles->pdata[ttgir->tile_of_line[i]];
        const char *place = place_of_line(ttgir, ttgir->lines[i]);

        if (place != NULL)
            g_hash_table_add(tile->places, g_strdup(place));
        if (tile->at == NULL && strstr(ttgir->lines[i], "= ttg.local_alloc") != NULL)
            tile->at = place;
    }
}

Ttgir *
ttgir_read(const char *text)
{
    Ttgir *ttgir = g_new0(Ttgir, 1);
    g_autoptr(GArray) parents = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) untraced = g_hash_table_new(NULL, NULL);
    TileReader reader = { ttgir, parents, owners, untraced };

    ttgir->lines = g_strsplit_set(text, "\n", -1);
    ttgir->tile_of_line = g_new0(unsigned, g_strv_length(ttgir->lines) + 1);
    ttgir->encodings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, encoding_free);
    ttgir->places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    ttgir->operations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ttgir->tiles = g_ptr_array_new();
    read_aliases(ttgir);
    trace_lines(&reader);
    join_untraced(&reader);
    merge_tiles(&reader);
    return ttgir;
}

void
ttgir_free(Ttgir *ttgir)
{
    g_strfreev(ttgir->lines);
    g_free(ttgir->tile_of_line);
    g_hash_table_unref(ttgir->encodings);
    g_hash_table_unref(ttgir->places);
    g_hash_table_unref(ttgir->operations);
    g_ptr_array_unref(ttgir->tiles);
    g_free(ttgir);
}

const GPtrArray *
ttgir_tiles(const Ttgir *ttgir)
{
    return ttgir->tiles;
}

/* Other tiles may share an encoding's name, so the new one is written out in its place. A transposed view
 * keeps its own order. */
static void
append_with_swizzle(GString *text, const Ttgir *ttgir, const char *line, TritonSwizzle swizzle)
{
    for (const char *at = line; *at != '\0'; at++) {
        const SharedEncoding *encoding = *at == '#' ? look_up(ttgir->encodings, at) : NULL;

        if (encoding == NULL) {
            g_string_append_c(text, *at);
            continue;
        }
        g_string_append_printf(text, "#ttg.swizzled_shared<{vec = %u, perPhase = %u, maxPhase = %u, %s",
                               swizzle.vec, swizzle.per_phase, swizzle.max_phase, encoding->rest);
        at += strspn(at + 1, NAME_CHARACTERS);
    }
}

char *
ttgir_with_swizzles(const Ttgir *ttgir, const TritonSwizzle *swizzles)
{
    GString *text = g_string_new(NULL);

    for (unsigned i = 0; ttgir->lines[i] != NULL; i++) {
        if (ttgir->tile_of_line[i] == NO_TILE)
            g_string_append(text, ttgir->lines[i]);
        else
            append_with_swizzle(text, ttgir, ttgir->lines[i], swizzles[ttgir->tile_of_line[i]]);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

bool
triton_tile_is_used_at(const TritonTile *tile, const char *at)
{
    return g_hash_table_contains(tile->places, without_folders(at));
}

const char *
ttgir_operation_at(const Ttgir *ttgir, const char *at)
{
    return g_hash_table_lookup(ttgir->operations, without_folders(at));
}
