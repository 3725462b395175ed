#include "edit_fixture.h"
#include "support/support.h"

#include "base/error.h"

#define KERNEL(body)                                                                                         \
    "__global__ void k(float *g, int n) {\nint x = threadIdx.x, y = threadIdx.y;\n" body "}\n"
#define TILE "__shared__ float t[32][32];\n"
#define FLAT "__shared__ float t[1024];\n"
#define FLOAT4 "#define FLOAT4(v) (reinterpret_cast<float4 *>(&(v))[0])\n"

#define PADDED                                                                                               \
    {                                                                                                        \
        .before = "float t[32][32]", .after = "float t[32][33]"                                              \
    }
#define PADDED_BY_4                                                                                          \
    {                                                                                                        \
        .before = "float t[32][32]", .after = "float t[32][36]", .vector_bytes = 16                          \
    }
#define SWIZZLED                                                                                             \
    {                                                                                                        \
        .before = "float t[32][32]", .after = "float t[32][32] layout(\"Sw<5,0,5>\")"                        \
    }
#define SWIZZLED_BY_4                                                                                        \
    {                                                                                                        \
        .before = "float t[32][32]", .after = "float t[32][32] layout(\"Sw<3,2,3>\")", .vector_bytes = 16    \
    }
#define FLAT_PADDED                                                                                          \
    {                                                                                                        \
        .before = "float t[1024]", .after = "float t[1024] layout(\"skew(32, 1)\")"                          \
    }
#define FLAT_SWIZZLED                                                                                        \
    {                                                                                                        \
        .before = "float t[1024]", .after = "float t[1024] layout(\"Sw<5,0,5>\")"                            \
    }

typedef struct {
    const char *name;
    EditRequest request;
    const char *source;
    const char *expected; /* the new lines and the notes, or the refusal */
} EditCase;

/* The lines that only `after` has, but for those that every added function has. */
static void
append_new_lines(GString *found, const char *before, GBytes *after)
{
    g_autofree char *text = g_strndup(g_bytes_get_data(after, NULL), g_bytes_get_size(after));
    g_auto(GStrv) old_lines = g_strsplit(before, "\n", -1), lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        if (!g_strv_contains((const char *const *) old_lines, *line) &&
            !g_regex_match_simple(
                "^(// |template <typename [TI]\\w*[,>]|static __device__|\\}$)|address = ", *line, 0, 0))
            g_string_append_printf(found, "%s\n", g_strchug(*line));
    }
}

/* The new lines and the notes, or the refusal. */
static char *
outcome_of(const EditRequest *request, const char *source, bool *is_patched)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Editor) editor = editor_for_text("k.cu", source, strlen(source), request->kernel, &error);
    g_autoptr(Patch) patch = editor != NULL ? patch_for_request(editor, request, &error) : NULL;
    GString *found = g_string_new(patch == NULL ? error->message : "");

    for (unsigned i = 0; patch != NULL && i < patch->files->len; i++)
        append_new_lines(found, source, ((EditedFile *) patch->files->pdata[i])->after);
    for (unsigned i = 0; patch != NULL && i < patch->notes->len; i++)
        g_string_append_printf(found, "%s\n", (char *) patch->notes->pdata[i]);
    *is_patched = patch != NULL;
    return g_string_free(found, FALSE);
}

static char *
without_matches(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);

    return g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL);
}

/* Each case is also tried with no space between a name and a symbol, except in directives. */
static void
check_cases(const EditCase *cases, size_t n_cases)
{
    unsigned n_wrong = 0;

    for (const EditCase *one = cases; one < cases + n_cases; one++) {
        bool is_patched;
        g_autofree char *dense =
            without_matches("^#.*(*SKIP)(*FAIL)|\\b (?=[^\\w\"])|(?<=[^\\w\"]) \\b", one->source);
        g_autofree char *found_in_dense = outcome_of(&one->request, dense, &is_patched);
        g_autofree char *found = outcome_of(&one->request, one->source, &is_patched);
        g_autofree char *tokens = without_matches(" ", found),
                        *dense_tokens = without_matches(" ", found_in_dense);

        if (!is_patched ? !g_str_has_prefix(found, one->expected) || *one->expected == '\0'
                        : !g_str_equal(found, one->expected)) {
            print_error("%s gives:\n%s\n", one->name, found);
            n_wrong++;
        } else if (!g_str_equal(tokens, dense_tokens)) {
            print_error("%s, without spaces, gives:\n%s\n", one->name, found_in_dense);
            n_wrong++;
        }
    }
    assert_int_equal(n_wrong, 0);
}

static void
test_padding(G_GNUC_UNUSED void **state)
{
    static const EditCase cases[] = {
        { "a literal", PADDED, KERNEL(TILE "t[y][x] = t[x][y];\n"), "__shared__ float t[32][33];\n" },
        { "a macro, beside another array", PADDED,
          "#define N 32\n" KERNEL("__shared__ float u[N][N], t[N][N];\nt[y][x] = u[x][y];\n"),
          "__shared__ float u[N][N], t[N][N + 1];\n" },
        { "a host function of the same name", PADDED, KERNEL(TILE "t[y][x] = 0;\n") "void k(int n) {}\n",
          "__shared__ float t[32][33];\n" },
        { "another declaration that is left out", PADDED,
          KERNEL("#ifdef SMALL\n__shared__ float t[16][16];\n#else\n" TILE "#endif\nt[y][x] = 0;\n"),
          "__shared__ float t[32][33];\n" },
        { "two instances of a function", PADDED,
          "template <int I> __device__ void put(int x) {\n" TILE
          "t[x][I] = 0;\n}\n" KERNEL("put<0>(x);\nput<1>(x);\n"),
          "__shared__ float t[32][33];\n" },
        { "a macro that is a shift", PADDED,
          "#define N 1 << 5\n" KERNEL("__shared__ float t[N][N];\nt[y][x] = 0;\n"),
          "__shared__ float t[N][(N) + 1];\n" },
        { "a template parameter",
          { "k<31>", "float t[31][32]", "float t[31][33]" },
          "template <int N>\n" KERNEL("__shared__ float t[N][N + 1];\nt[y][x] = 0;\n"),
          "__shared__ float t[N][N + 2];\n" },
        { "vectors", PADDED_BY_4,
          FLOAT4 KERNEL(TILE "FLOAT4(t[y][x * 4]) = FLOAT4(g[x]);\n*((float4 *) &t[y][0] + x % 8) = {};\n"),
          "__shared__ float t[32][36];\n" },
        { "a vector that would be misaligned", PADDED,
          FLOAT4 KERNEL(TILE "if (n) FLOAT4(t[y][x * 4]) = {};\n"),
          "k.cu:5: t is accessed here in a piece that the new layout would split or misalign" },
        { "rows as a parameter", PADDED,
          "__device__ float at(float rows[][32], int i) { return rows[i][0]; }\n" KERNEL(TILE
                                                                                         "*g = at(t, x);\n"),
          "__device__ float at(float rows[][33], int i) { return rows[i][0]; }\n"
          "__shared__ float t[32][33];\n" },
        { "two arrays through one function", PADDED,
          "__device__ void put(float rows[][32], int i) { rows[i][0] = 0; }\n" KERNEL(
              "__shared__ float t[32][32], u[8][32], v[32][32];\nput(t, x);\nput(u, y);\n"),
          "__device__ void put(float rows[][33], int i) { rows[i][0] = 0; }\n"
          "__shared__ float t[32][33], u[8][33], v[32][32];\n"
          "u gets the layout of t, because the same code works on both.\n" },
        { "a pointer to one row", PADDED,
          KERNEL(TILE "float *row = t[y];\nfor (int i = 0; i < 32; i += 4)\nrow[i + x % 4] = 0;\n"),
          "__shared__ float t[32][33];\n" },
        { "a pointer over all rows", PADDED, KERNEL(TILE "float *all = &t[0][0];\nall[x] = 0;\n"),
          "k.cu:5: this address may run from one row of t into the next, so the rows cannot change in "
          "length" },
        { "a subscript over all rows", PADDED, KERNEL(TILE "for (int i = 0; i < 1024; i++)\nt[0][i] = 0;\n"),
          "k.cu:5: this address may run from one row of t into the next, so the rows cannot change in "
          "length" },
        { "a flat index with a literal pitch", FLAT_PADDED, KERNEL(FLAT "t[y * 32 + x] = t[32 * x + y];\n"),
          "__shared__ float t[1056];\n"
          "t[y * 33 + x] = t[33 * x + y];\n"
          "The new pitch of t takes its columns to stay within a row, as they do with this block size.\n" },
        { "a pitch that only looks like another name",
          { "k<32, 32>", "float t[1024]", "float t[1024] layout(\"skew(32, 1)\")" },
          "template <int R, int C>\n" KERNEL(
              "__shared__ float t[C * R];\nt[y * C + x] = t[(x + 0) * C + y];\n"),
          "__shared__ float t[(C + 1) * R];\n"
          "t[y * (C + 1) + x] = t[(x + 0) * (C + 1) + y];\n"
          "The new pitch of t takes its columns to stay within a row, as they do with this block size.\n" },
        { "rows that the search inferred",
          { .before = "float t[32][32]", .after = "float t[32][33]" },
          KERNEL(FLAT "t[n * 32 + threadIdx.x % 32] = 0;\n"),
          "__shared__ float t[1056];\n"
          "t[n * 33 + threadIdx.x % 32] = 0;\n" },
        { "a pitch in a variable and in a macro", FLAT_PADDED,
          "#define AT(r, c, ld) ((r) * (ld) + (c))\n" KERNEL(
              FLAT "int i = y * 32 + x;\nt[i] = t[AT(x, y, 32)];\n"),
          "__shared__ float t[1056];\n"
          "int i = y * 33 + x;\n"
          "t[i] = t[AT(x, y, 33)];\n"
          "The new pitch of t takes its columns to stay within a row, as they do with this block size.\n" },
        { "an index that global memory shares", FLAT_PADDED,
          KERNEL(FLAT "int i = y * 32 + x;\nt[i] = g[i];\n"),
          "return i + i / 32u;\n"
          "__shared__ float t[1056];\n"
          "t[t_index(i)] = g[i];\n" },
        { "a vector in a column that is a remainder",
          { .before = "float t[1024]", .after = "float t[1024] layout(\"skew(32, 4)\")", .vector_bytes = 16 },
          KERNEL(FLAT "int i = 4 * x + 128 * y;\n*(float4 *) (t + i / 32 * 32 + i % 32) = {};\n"),
          "__shared__ float t[1152];\n"
          "*(float4 *) (t + i / 32 * 36 + i % 32) = {};\n" },
        { "a column that is not known, beside wmma",
          { .before = "half t[512]", .after = "half t[512] layout(\"skew(32, 8)\")", .vector_bytes = 16 },
          KERNEL(
              "__shared__ half t[512];\nwmma::load_matrix_sync(x, t + y * 32, 32);\nt[y * 32 + n] = {};\n"),
          "k.cu:5: this address may run from one row of t into the next" },
        { "a pointer that advances by rows", FLAT_PADDED,
          KERNEL(FLAT "float *p = t + x % 32;\nfor (int i = 0; i < n; i++, p += 32)\n*p = 0;\n"),
          "__shared__ float t[1056];\n"
          "for (int i = 0; i < n; i++, p += 33)\n" },
        { "a pointer that advances by elements", FLAT_PADDED,
          KERNEL(FLAT "for (float *p = t; n--; p++)\n*p = 0;\n"),
          "k.cu:4: t is reached through pointer arithmetic, which only an XOR swizzle can follow" },
        { "a shared address",
          { .before = "half t[16][16]", .after = "half t[16][24]", .vector_bytes = 16 },
          KERNEL("const int K = 16;\n__shared__ half t[16][K];\nunsigned a = __cvta_generic_to_shared(t);\n"
                 "asm(\"ldmatrix.x1 {%0}, [%1];\" : \"=r\"(n) : \"r\"(a + (x * K + threadIdx.y % 2 * 8) * "
                 "sizeof(half)));\n"),
          "__shared__ half t[16][K + 8];\n"
          "asm(\"ldmatrix.x1 {%0}, [%1];\" : \"=r\"(n) : \"r\"(a + (x * (K + 8) + threadIdx.y % 2 * 8) * "
          "sizeof(half)));\n" },
        { "wmma",
          { .before = "half t[16][32]",
            .after = "half t[16][32] layout(\"skew(32, 8)\")",
            .vector_bytes = 16 },
          "#define K 16\n" KERNEL(
              "__shared__ half t[16][32];\nwmma::load_matrix_sync(n, &t[0][n * K], K * 2);\n"),
          "__shared__ half t[16][40];\n"
          "wmma::load_matrix_sync(n, &t[0][n * K], K * 2 + 8);\n" },
        { "wmma with another pitch",
          { .before = "half t[16][32]", .after = "half t[16][40]" },
          KERNEL("__shared__ half t[16][32];\nwmma::load_matrix_sync(n, t[0], 64);\n"),
          "k.cu:4: wmma has a pitch here that is not the row length of t, or is inside a macro" },
        { "sizeof", PADDED, KERNEL(TILE "*g = t[x][y] * sizeof(t[0][0]);\nn = sizeof(t);\n"),
          "k.cu:5: t has its size taken, which the new layout would change" },
        { "padding that is given back",
          { "k<4>", "float t[32][36]", "float t[32][32] layout(\"Sw<5,0,5>\")" },
          "template <int PAD>\n" KERNEL("__shared__ float t[32][32 + PAD];\nt[x][y] = 0;\n"),
          "return rows[row][col ^ (row & 0x1f)];\n"
          "__shared__ float t[32][32];\n"
          "static_assert(sizeof(t[0]) % 128 == 0, \"the layout of t needs this\");\n"
          "t_at(t, x, y) = 0;\n" },
    };

    check_cases(cases, G_N_ELEMENTS(cases));
}

static void
test_accessors(G_GNUC_UNUSED void **state)
{
    static const EditCase cases[] = {
        { "rows", SWIZZLED, KERNEL(TILE "t[y][x] = t[x++][(int) t[0][y]];\n"),
          "return rows[row][col ^ (row & 0x1f)];\n"
          "t_at(t, y, x) = t_at(t, x++, (int) t_at(t, 0, y));\n" },
        { "elements with overloaded operators",
          { .before = "float4 t[256]", .after = "float4 t[256] layout(\"Sw<3,0,3>\")" },
          "__device__ float4 operator+(float4 a, const float4 &b);\n" KERNEL(
              "__shared__ float4 t[256];\nt[x] = t[y];\nt[y] = t[n] + t[x];\n"),
          "return i ^ ((i >> 3) & 0x7);\n"
          "t[t_index(x)] = t[t_index(y)];\n"
          "t[t_index(y)] = t[t_index(n)] + t[t_index(x)];\n" },
        { "vectors and scalars", SWIZZLED_BY_4, FLOAT4 KERNEL(TILE "FLOAT4(t[y][x * 4]).x = t[x][y];\n"),
          "unsigned part = col % 4, start = col - part; // in this form nvcc still makes vectors\n"
          "return rows[row][(start ^ ((row << 2) & 0x1c)) + part];\n"
          "FLOAT4(t_at(t, y, x * 4)).x = t_at(t, x, y);\n" },
        { "a vector that would be split", SWIZZLED, FLOAT4 KERNEL(TILE "if (n) FLOAT4(t[y][x * 4]) = {};\n"),
          "k.cu:5: t is accessed here in a piece that the new layout would split or misalign" },
        { "planes",
          { .before = "float t[2][32][32]", .after = "float t[2][32][32] layout(\"Sw<5,0,5>\")" },
          "__device__ void put(float (*rows)[32], int i) { rows[i][0] = 0; }\n" KERNEL(
              "__shared__ float t[2][32][32];\nput(t[n], x);\n*g = t[1][x][y];\n"),
          "return rows[row][col ^ (row & 0x1f)];\n"
          "__device__ void put(float (*rows)[32], int i) { t_at(rows, i, 0) = 0; }\n"
          "*g = t_at(t[1], x, y);\n" },
        { "a swizzle across rows",
          { .before = "float t[64][16]", .after = "float t[64][16] layout(\"Sw<5,0,5>\")" },
          KERNEL("__shared__ float t[64][16];\nt[x][y] = 0;\n"),
          "unsigned i = row * N + col;\n"
          "return ((T *) rows)[i ^ ((i >> 5) & 0x1f)];\n"
          "t_at(t, x, y) = 0;\n" },
        { "a skew within rows",
          { .before = "float t[8][128]", .after = "float t[8][128] layout(\"skew(32, 1)\")" },
          "#define N 128\n" KERNEL("__shared__ float t[8][N];\nt[y][x * 4] = 0;\n"),
          "return rows[row][col + col / 32u];\n"
          "__shared__ float t[8][N * 33 / 32];\n"
          "t_at(t, y, x * 4) = 0;\n" },
        { "a skew across rows",
          { .before = "float t[64][8]", .after = "float t[64][8] layout(\"skew(32, 1)\")" },
          KERNEL("__shared__ float t[64][8];\nt[x][y] = 0;\n"),
          "unsigned i = row * N + col;\n"
          "return ((T *) rows)[i + i / 32u];\n"
          "__shared__ float t[66][8];\n"
          "t_at(t, x, y) = 0;\n" },
        { "the user's own accessor", SWIZZLED,
          "#define AT(r, c) t[r][c]\n" KERNEL(TILE "AT(x, y) = AT(y, x);\n"),
          "#define AT(r, c) t_at(t, r, c)\n"
          "return rows[row][col ^ (row & 0x1f)];\n" },
        { "a macro that another kernel uses too", SWIZZLED,
          "#define AT(r, c) t[r][c]\n" KERNEL(
              TILE "AT(x, y) = 0;\n") "__global__ void j(float t[2][2]) { AT(0, 0) = 1; }\n",
          "return (T *) __cvta_shared_to_generic(address ^ ((address >> 5) & 0x7c));\n"
          "__shared__ __align__(128) float t[32][32];\n"
          "*t_swizzle(&AT(x, y)) = 0;\n" },
        { "a flat array with a size from a macro", FLAT_SWIZZLED,
          "#define N 1024\n" KERNEL("__shared__ float t[N];\nt[x * 32] = 0;\n"),
          "return i ^ ((i >> 5) & 0x1f);\n"
          "static_assert(sizeof(t) % 128 == 0, \"the layout of t needs this\");\n"
          "t[t_index(x * 32)] = 0;\n" },
        { "a cast before the subscript",
          { .before = "float t[1024]",
            .after = "float t[1024] layout(\"unit(16) Sw<3,0,3>\")",
            .vector_bytes = 16 },
          KERNEL(FLAT "((float4 *) t)[x + 1] = {};\n"),
          "return i ^ ((i >> 3) & 0x1c);\n"
          "((float4 *) t)[t_index((x + 1) * 4) / 4] = {};\n" },
        { "references", FLAT_SWIZZLED,
          "__device__ void swap(float &a, float &b) { a = b; }\n" KERNEL(
              FLAT "swap(t[x], g[x]);\natomicAdd(&t[y], 1);\n"),
          "return i ^ ((i >> 5) & 0x1f);\n"
          "swap(t[t_index(x)], g[x]);\n"
          "atomicAdd(&t[t_index(y)], 1);\n" },
        { "two buffers that take turns", FLAT_SWIZZLED,
          KERNEL(FLAT "__shared__ float u[1024];\nfloat *in = t, *out = u;\nwhile (n--) {\nout[x] = in[2 * "
                      "x];\nfloat *old = in;\nin = out;\nout = old;\n}\n"),
          "return i ^ ((i >> 5) & 0x1f);\n"
          "out[t_index(x)] = in[t_index(2 * x)];\n"
          "u gets the layout of t, because the same code works on both.\n" },
        { "sums", FLAT_SWIZZLED, KERNEL(FLAT "atomicAdd(t + x * 32 + y, *(t + n));\n"),
          "return i ^ ((i >> 5) & 0x1f);\n"
          "atomicAdd(t + t_index(x * 32 + y), *(t + t_index(n)));\n" },
        { "a struct that is copied and converted",
          { .before = "half t[64]", .after = "half t[64] layout(\"Sw<1,1,4>\")" },
          KERNEL("__shared__ half t[64];\nhalf h = t[x];\n*g = t[y];\n"),
          "return i ^ ((i >> 4) & 0x2);\nhalf h = t[t_index(x)];\n*g = t[t_index(y)];\n" },
        { "a conversion that serves other arrays", SWIZZLED,
          "__device__ unsigned shared(const void *p) { return __cvta_generic_to_shared(p); }\n" KERNEL(
              TILE "asm(\"st.shared.b32 [%0], 0;\" :: \"r\"(shared(t) + n));\nasm(\"st.shared.b32 [%0], 0;\" "
                   ":: \"r\"(shared(g) + n));\n"),
          "return address ^ ((address >> 5) & 0x7c);\n"
          "__shared__ __align__(128) float t[32][32];\n"
          "asm(\"st.shared.b32 [%0], 0;\" :: \"r\"(t_swizzle(shared(t) + n)));\n" },
        { "an array in each element",
          { .before = "float4 t[64]", .after = "float4 t[64] layout(\"Sw<3,0,3>\")" },
          "struct Four { float v[4]; };\n" KERNEL("__shared__ Four t[64];\nt[x].v[n] = 0;\n"),
          "return i ^ ((i >> 3) & 0x7);\nt[t_index(x)].v[n] = 0;\n" },
        { "a parameter in a discarded statement", FLAT_SWIZZLED,
          "template <int W> __device__ void put(float *p, int i) {\nif constexpr (W) p[i] = 0;\nelse p[2 * "
          "i] = 0;\n}\n" KERNEL(FLAT "put<1>(t, x);\n"),
          "return i ^ ((i >> 5) & 0x1f);\n"
          "if constexpr (W) p[t_index(i)] = 0;\n"
          "else p[t_index(2 * i)] = 0;\n" },
        { "a lambda", FLAT_SWIZZLED,
          KERNEL(FLAT "auto at = [&t](int i) -> float & { return t[i]; };\nat(x) = 0;\n"),
          "return i ^ ((i >> 5) & 0x1f);\n"
          "auto at = [&t](int i) -> float & { return t[t_index(i)]; };\n" },
        { "a member",
          { .before = "float s__t[32][32]",
            .after = "float s__t[32][32] layout(\"Sw<5,0,5>\")",
            .storage = STORAGE_MEMBER },
          "struct S { float t[32][32], u[4]; };\n__device__ void put(S *p, int i) { p->t[i][0] = p->u[0]; "
          "}\n" KERNEL("__shared__ S s;\nput(&s, x);\n*g = s.t[x][y];\n"),
          "return rows[row][col ^ (row & 0x1f)];\n"
          "__device__ void put(S *p, int i) { t_at(p->t, i, 0) = p->u[0]; }\n"
          "*g = t_at(s.t, x, y);\n" },
        { "a member that has the name of a launch's argument",
          { .before = "float s__t[32][32]", .after = "float s__t[32][33]", .storage = STORAGE_MEMBER },
          "struct S { float t[32][32]; };\n" KERNEL(
              "__shared__ S s;\n*g = s.t[x][y];\n") "void launch(float *t) { for (int i = 0; i < 2; i++) "
                                                    "k<<<1, 32>>>((float *) (t + 1), 0); }\n",
          "struct S { float t[32][33]; };\n" },
        { "a branch that is left out", SWIZZLED,
          KERNEL(TILE "#ifdef SLOW\n*g = t[y][x];\n#endif\nt[x][y] = 0;\n"),
          "return rows[row][col ^ (row & 0x1f)];\n"
          "*g = t_at(t, y, x);\n"
          "t_at(t, x, y) = 0;\n" },
        { "a pointer that advances", FLAT_SWIZZLED,
          KERNEL(FLAT "for (float *p = t + x; p < t + n; p++)\n*p += p[1];\n"),
          "return (T *) __cvta_shared_to_generic(address ^ ((address >> 5) & 0x7c));\n"
          "__shared__ __align__(128) float t[1024];\n"
          "*t_swizzle(p) += *t_swizzle(&p[1]);\n" },
        { "addresses in PTX", SWIZZLED_BY_4,
          "#define COPY(to) asm(\"cp.async.cg.shared.global [%0], [%1], 16;\" :: \"r\"(to), "
          "\"l\"(g))\n" KERNEL(TILE "unsigned a = __cvta_generic_to_shared(&t[y][0]);\nCOPY(a + x * "
                                    "16);\nunsigned b = __cvta_generic_to_shared(&t[x][0]);\nCOPY(b);\n"),
          "return address ^ ((address >> 3) & 0x70);\n"
          "return (T *) __cvta_shared_to_generic(address ^ ((address >> 3) & 0x70));\n"
          "__shared__ __align__(128) float t[32][32];\n"
          "COPY(t_swizzle(a + x * 16));\n"
          "unsigned b = __cvta_generic_to_shared(t_swizzle(&t[x][0]));\n" },
    };

    check_cases(cases, G_N_ELEMENTS(cases));
}

static void
test_escapes(G_GNUC_UNUSED void **state)
{
    static const EditCase cases[] = {
        { "stored", SWIZZLED, "struct View { float *p; };\n" KERNEL(TILE "View v;\nv.p = t[x];\n"),
          "k.cu:6: the address of t is stored in memory, where its uses cannot be followed" },
        { "in an initialiser list", SWIZZLED, KERNEL(TILE "float *both[] = { t[0], t[1] };\n"),
          "k.cu:4: the address of t is used in an expression, where its uses cannot be followed" },
        { "to a library", PADDED, KERNEL(TILE "memset(t, 0, n);\n"),
          "k.cu:4: t is passed to memset, which works out its own addresses" },
        { "to CuTe", SWIZZLED, KERNEL(TILE "cute::make_smem_ptr(t[0]);\n"),
          "k.cu:4: t goes to CuTe, whose types decide its addresses; give its tensor Swizzle<3,3,3>" },
        { "an offset in PTX", SWIZZLED,
          KERNEL(TILE "asm(\"ld.f32 %0, [%1 + 4];\" : \"=f\"(*g) : \"l\"(&t[x][y]));\n"),
          "k.cu:4: t is passed to PTX that works out its own addresses" },
        { "a function that gets other memory", FLAT_SWIZZLED,
          "__device__ float at(float *p, int i) { return p[i]; }\n" KERNEL(
              FLAT "*g = at(t, x);\n*g = at(g, x);\n"),
          "k.cu:6: at would have to change for t, and here it works on other memory" },
        { "a function that another kernel calls", FLAT_SWIZZLED,
          "__device__ float inner(float *p, int i) { return p[i]; }\n__device__ float at(float *p, int i) { "
          "return inner(p, i); }\n" KERNEL(FLAT
                                           "*g = at(t, x);\n") "__global__ void j(float *g) { at(g, 1); }\n",
          "k.cu:8: inner would have to change for t, and here it works on other memory" },
        { "a pointer that another kernel gets", PADDED,
          "__device__ float *tile() {\n" TILE
          "return t[0];\n}\n" KERNEL("*tile() = 0;\n") "__global__ void j() { tile()[40] = 0; }\n",
          "k.cu:9: t is used in code that this kernel's build leaves out, or that clang cannot parse" },
        { "a declaration of another size", SWIZZLED,
          KERNEL("#ifdef SMALL\n__shared__ float t[16][16];\n#else\n" TILE "#endif\nt[y][x] = 0;\n"),
          "k.cu:4: t is used in code that this kernel's build leaves out, or that clang cannot parse" },
        { "one of two memories", FLAT_SWIZZLED, KERNEL(FLAT "float *p = g;\nif (n) p = t;\np[x] = 0;\n"),
          "k.cu:4: k would have to change for t, and here it works on other memory" },
        { "a pointer in a branch that is left out", SWIZZLED,
          KERNEL(TILE "t[x][y] = 0;\n#if 0\nf(&t[0][0]);\n#endif\n"),
          "k.cu:6: t is used in code that this kernel's build leaves out, or that clang cannot parse" },
        { "a macro in a branch that is left out", FLAT_SWIZZLED,
          "#define CLEAR clear(t)\n" KERNEL(FLAT "t[x] = 0;\n#if 0\nCLEAR;\n#endif\n"),
          "k.cu:7: t is used in code that this kernel's build leaves out, or that clang cannot parse" },
        { "a discarded statement",
          { "k<0>", "float t[32][32]", "float t[32][33]" },
          "template <int ALL>\n" KERNEL(TILE "t[x][y] = 0;\nif constexpr (ALL)\nmemset(t, 0, 4096);\n"),
          "k.cu:7: t is used in code that this kernel's build leaves out, or that clang cannot parse" },
        { "an argument of a macro with two uses", FLAT_PADDED,
          "#define COPY(i) t[i] = g[i]\n" KERNEL(FLAT "COPY(y * 32 + x);\n"),
          "k.cu:5: a macro uses this argument both for t and for something else" },
        { "a struct that is cast",
          { .before = "float s__t[32][32]", .after = "float s__t[32][33]", .storage = STORAGE_MEMBER },
          "struct S { float t[32][32]; };\n" KERNEL(
              "__shared__ S s;\ns.t[x][y] = 0;\n*g = ((float *) &s)[x];\n"),
          "k.cu:6: the struct that holds s.t is cast here, or lies in other memory too" },
        { "a row type with a name", PADDED,
          "typedef float Row[32];\n" KERNEL("__shared__ Row t[32];\nt[x][y] = 0;\n"),
          "k.cu:4: the row length of t is inside a macro or type name here" },
        { "copies",
          { .before = "float t[256]", .after = "float t[256] layout(\"copies(32, 1)\")" },
          KERNEL("__shared__ float t[256];\n*g = t[n];\n"),
          "k.cu:3: this layout of t needs more than its indices changed: each store must fill every copy" },
    };

    check_cases(cases, G_N_ELEMENTS(cases));
}

#define BUFFER "extern __shared__ float buffer[];\n"
#define EXTERN_ROWS KERNEL("extern __shared__ float t[][32];\nt[x][y] = 0;\n")
#define EXTERN_PADDED                                                                                        \
    {                                                                                                        \
        .before = "float t[32][32]", .after = "float t[32][33]", .storage = STORAGE_EXTERN                   \
    }
#define ALLOW "void f(int n) { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, "
#define LIMIT(size) ALLOW size "); }\n"
#define LAUNCH(size) "void run(int n) {\nk<<<1, 32, " size ">>>(0, 0);\n}\n"

static void
test_dynamic_memory(G_GNUC_UNUSED void **state)
{
    static const EditCase cases[] = {
        { "rows", EXTERN_PADDED, EXTERN_ROWS LIMIT("n + 4") LAUNCH("n + 4"),
          "extern __shared__ float t[][33];\n" LIMIT(
              "(n + 4) * 33 / 32") "k<<<1, 32, (n + 4) * 33 / 32>>>(0, 0);\n" },
        { "a limit that may be the GPU's", EXTERN_PADDED, EXTERN_ROWS LIMIT("227 * 1024") LAUNCH("4096"),
          "extern __shared__ float t[][33];\n"
          "k<<<1, 32, 4224>>>(0, 0);\n"
          "Check that cudaFuncSetAttribute allows k 4224 B of dynamic shared memory.\n" },
        { "a limit that is enough", EXTERN_PADDED, EXTERN_ROWS LIMIT("232448") LAUNCH("4096"),
          "extern __shared__ float t[][33];\n"
          "k<<<1, 32, 4224>>>(0, 0);\n" },
        { "a limit, and no launch", EXTERN_PADDED, EXTERN_ROWS LIMIT("4096"),
          "extern __shared__ float t[][33];\n" LIMIT(
              "4224") "Launch k with 4224 B of dynamic shared memory in place of 4096.\n" },
        { "template arguments before the size", EXTERN_PADDED,
          EXTERN_ROWS "void run(int n) {\nk<<<blocks<2, 4>(n), 32, 4096>>>(0, 0);\n}\n",
          "extern __shared__ float t[][33];\n"
          "Launch k with 4224 B of dynamic shared memory in place of 4096.\n" },
        { "one launch of two in a macro", EXTERN_PADDED,
          EXTERN_ROWS "#define SHAPE 1, 32, 4096\nvoid first() {\nk<<<SHAPE>>>(0, 0);\n}\n" LAUNCH("4096"),
          "extern __shared__ float t[][33];\n"
          "k<<<1, 32, 4224>>>(0, 0);\n"
          "Launch k with 4224 B of dynamic shared memory in place of 4096.\n" },
        { "a static array that takes the block past 48 KiB",
          { .before = "float t[380][32]", .after = "float t[380][33]" },
          KERNEL(BUFFER "__shared__ float t[380][32];\nt[x][y] = buffer[0];\n") LAUNCH("4"),
          "k.cu:1: k would pass 48 KiB of shared memory" },
        { "a size that is known only at the launch",
          { .before = "float t[1024]",
            .after = "float t[1024] layout(\"Sw<5,0,5>\")",
            .storage = STORAGE_EXTERN },
          "struct Memory {\n__device__ operator float *() {\nextern __shared__ float t[];\nreturn "
          "t;\n}\n};\n" KERNEL("float *p = Memory();\np[x * 32] = 0;\n") LAUNCH("n * sizeof(float)"),
          "return i ^ ((i >> 5) & 0x1f);\n"
          "p[t_index(x * 32)] = 0;\n"
          "k<<<1, 32, (n * sizeof(float) + 127) / 128 * 128>>>(0, 0);\n" },
        { "a buffer that all kernels name",
          { .before = "float buffer[1024]",
            .after = "float buffer[1024] layout(\"skew(32, 1)\")",
            .storage = STORAGE_EXTERN },
          BUFFER KERNEL("buffer[x] = 0;\n") "__global__ void j() { buffer[1] = 0; }\n",
          "return i + i / 32u;\n"
          "buffer[buffer_index(x)] = 0;\n"
          "Launch k with 4224 B of dynamic shared memory in place of 4096.\n" },
        { "a piece before another",
          { .before = "float t[1024]",
            .after = "float t[1024] layout(\"skew(32, 1)\")",
            .storage = STORAGE_POINTER,
            .neighbour = "float u[8]@4096" },
          "#define N 1024\n" KERNEL(
              BUFFER "float *t = buffer;\nfloat *u = t + N;\nt[x * 32 + y % 32] = u[0];\n") LAUNCH("n"),
          "float *u = t + N + 32;\n"
          "static_assert(N == 1024, \"the layout of t needs this\");\n"
          "t[x * 33 + y % 32] = u[0];\n"
          "k<<<1, 32, n + 128>>>(0, 0);\n" },
        { "a piece of unknown size",
          { .before = "float t[1024]",
            .after = "float t[1024] layout(\"Sw<5,0,5>\")",
            .storage = STORAGE_POINTER,
            .neighbour = "float u[8]@4096" },
          KERNEL(BUFFER "float *t = buffer;\nfloat *u = &buffer[n];\nt[x * 32] = u[0];\n"),
          "return i ^ ((i >> 5) & 0x1f);\n"
          "float *u = &buffer[n] + 32;\n"
          "t[t_index(x * 32)] = u[0];\n"
          "Launch k with 4256 B of dynamic shared memory in place of 4128.\n" },
        { "a piece with rows",
          { .before = "float t[32][32]@32",
            .after = "float t[32][33]",
            .storage = STORAGE_POINTER,
            .neighbour = "float u[8]@0" },
          KERNEL(BUFFER "float *u = buffer;\nfloat (*t)[32] = (float (*)[32]) (u + 8);\nt[x][y] = u[0];\n"),
          "float (*t)[33] = (float (*)[33]) (u + 8);\n"
          "Launch k with 4257 B of dynamic shared memory in place of 4128.\n" },
        { "a piece that the buffer reaches",
          { .before = "float t[1024]",
            .after = "float t[1024] layout(\"Sw<5,0,5>\")",
            .storage = STORAGE_POINTER },
          KERNEL(BUFFER "float *t = buffer;\nt[x] = buffer[y];\n"),
          "k.cu:5: the buffer that holds t is used here without its pointer" },
        { "a launch through a pointer", EXTERN_PADDED,
          EXTERN_ROWS "void run() {\nauto f = k;\nf<<<1, 32, 4096>>>(0, 0);\n}\n",
          "k.cu:7: k needs 128 B more dynamic shared memory, and its launch from here cannot be followed" },
    };

    check_cases(cases, G_N_ELEMENTS(cases));
}

static void
test_thread_order(G_GNUC_UNUSED void **state)
{
    static const EditCase cases[] = {
        { "a square block",
          { .block = { 16, 16, 1 }, .columns = 16 },
          KERNEL("g[x] = y;\n"),
          "if (blockDim.x != 16 || blockDim.y != 16 || blockDim.z != 1)\n"
          "return threadIdx;\n"
          "return make_uint3(threadIdx.y, threadIdx.x, 0);\n"
          "int x = thread_by_columns().x, y = thread_by_columns().y;\n" },
        { "a block in one dimension",
          { .block = { 256, 1, 1 }, .columns = 8 },
          "__device__ int own() { return threadIdx.x; }\n" KERNEL("g[x] = own();\n"),
          "if (blockDim.x != 256 || blockDim.y != 1 || blockDim.z != 1)\n"
          "return threadIdx;\n"
          "return make_uint3(threadIdx.x % 32 * 8 + threadIdx.x / 32, 0, 0);\n"
          "__device__ int own() { return thread_by_columns().x; }\n"
          "int x = thread_by_columns().x, y = thread_by_columns().y;\n" },
        { "an oblong block",
          { .block = { 32, 8, 1 }, .columns = 32 },
          KERNEL("g[x] = y;\n"),
          "if (blockDim.x != 32 || blockDim.y != 8 || blockDim.z != 1)\n"
          "return threadIdx;\n"
          "unsigned own = (threadIdx.z * 8 + threadIdx.y) * 32 + threadIdx.x, t = own % 8 * 32 + own / 8;\n"
          "return make_uint3(t % 32, t / 32 % 8, t / 256);\n"
          "int x = thread_by_columns().x, y = thread_by_columns().y;\n" },
        { "warps",
          { .block = { 16, 16, 1 }, .columns = 16 },
          KERNEL("__syncwarp();\n"),
          "k.cu:3: __syncwarp may depend on which threads form a warp" },
        { "a shared function",
          { .block = { 16, 16, 1 }, .columns = 16 },
          "__device__ int own() { return threadIdx.x; }\n" KERNEL(
              "g[x] = own();\n") "__global__ void j() { own(); }\n",
          "k.cu:1: own reads threadIdx, and other kernels may call it" },
        { "a macro",
          { .block = { 16, 16, 1 }, .columns = 16 },
          "#define OWN threadIdx.x\n" KERNEL("g[OWN] = y;\n"),
          "k.cu:4: threadIdx is read inside a macro here" },
    };

    check_cases(cases, G_N_ELEMENTS(cases));
}

static void
test_text_is_kept(G_GNUC_UNUSED void **state)
{
    static const char before[] =
        "\xEF\xBB\xBF// Caf\xE9\r\n\r\n/* The kernel. */\r\ntemplate <int N>\r\n__global__ void k()\r\n{\r\n"
        "\t__shared__ float t[N][N]; // t[0][0]\r\n\tt[threadIdx.x /* row */][0] = 1;\r\n}";
    static const char after[] =
        "\xEF\xBB\xBF// Caf\xE9\r\n\r\n"
        "// Lays out t so that its accesses fall in different banks.\r\ntemplate <typename T, int N>\r\n"
        "static __device__ __forceinline__ T &t_at(T (*rows)[N], unsigned row, unsigned col) {\r\n"
        "\treturn rows[row][col ^ (row & 0x1f)];\r\n}\r\n\r\n"
        "/* The kernel. */\r\ntemplate <int N>\r\n__global__ void k()\r\n{\r\n\t__shared__ float t[N][N]; // "
        "t[0][0]\r\n"
        "\tstatic_assert(sizeof(t[0]) % 128 == 0, \"the layout of t needs this\");\r\n"
        "\tt_at(t, threadIdx.x /* row */, 0) = 1;\r\n}";
    EditRequest request = SWIZZLED;
    g_autoptr(Editor) editor =
        editor_for_text("k.cu", before, strlen(before), request.kernel = "k<32>", NULL);
    g_autoptr(Patch) patch = patch_for_request(editor, &request, NULL);
    const EditedFile *file = patch->files->pdata[0];

    assert_string_equal(g_bytes_get_data(file->after, NULL), after);
    assert_int_equal(g_bytes_get_size(file->before), strlen(before));
}

static void
test_headers(G_GNUC_UNUSED void **state)
{
    static const char source[] = "#include \"tile.cuh\"\n" KERNEL(FLAT "tiles::put(t, x);\n*g = t[y];\n");
    const char *header = scratch_file(
        "tile.cuh",
        "#pragma once\nnamespace tiles {\n__device__ void put(float *p, int i) { p[i] = 0; }\n}\n");
    g_autoptr(Editor) editor = editor_for_text(scratch_path("k.cu"), source, strlen(source), NULL, NULL);
    g_autoptr(Patch) patch = patch_for_request(editor, &(EditRequest) FLAT_SWIZZLED, NULL);

    assert_int_equal(editor_sources(editor)->len, 2);
    assert_int_equal(patch->files->len, 2);

    const EditedFile *kernel = patch->files->pdata[0], *included = patch->files->pdata[1];

    assert_contains(g_bytes_get_data(kernel->after, NULL), "*g = t[t_index(y)];");
    assert_string_equal(included->path, header);
    assert_contains(g_bytes_get_data(included->after, NULL),
                    "}\n\nnamespace tiles {\n__device__ void put(float *p, int i) { p[t_index(i)] = 0; }");
    assert_contains(patch->notes->pdata[0], "Calls of them in other files");
}

static void
test_without_libclang(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;

    g_setenv("BANKSIM_LIBCLANG", scratch_path("libclang.so"), TRUE);
    assert_null(editor_for_text("k.cu", "", 0, NULL, &error));
    g_unsetenv("BANKSIM_LIBCLANG");
    assert_true(g_error_matches(error, SIM_ERROR, SIM_ERROR_MISSING));
    assert_contains(error->message, "libclang1");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_padding),      cmocka_unit_test(test_accessors),
        cmocka_unit_test(test_escapes),      cmocka_unit_test(test_dynamic_memory),
        cmocka_unit_test(test_thread_order), cmocka_unit_test(test_text_is_kept),
        cmocka_unit_test(test_headers),      cmocka_unit_test(test_without_libclang),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
