/* Fixes beyond moving data. Each figure must be that of a layout in which the advice is followed. */
#include "fixture.h"
#include "support/toolkit.h"

#define REDUCTION(STEP) "block(256); __shared__ float s[256]; s[tid] = 0;" STEP

static const AccessChange *
change_of_kind(const Fixture *fixture, ChangeKind kind)
{
    const KernelFixes *kernel = fixture->report->kernels->pdata[0];
    const GPtrArray *changes = worst_array(fixture)->changes;

    for (unsigned i = 0; i < changes->len; i++) {
        if (((const AccessChange *) changes->pdata[i])->kind == kind)
            return changes->pdata[i];
    }
    return kind == CHANGE_THREAD_ORDER ? kernel->thread_order : NULL;
}

/* `accesses` follow the declaration that the advice gives, or the present one. */
static Totals
follow(const Fixture *fixture, const AccessChange *change, const char *accesses)
{
    const Array *array = change->fix != NULL ? change->fix->array : worst_array(fixture)->region->array;
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, "__shared__ __align__(16) %s %s", array->element_type, array->name);
    for (unsigned axis = 0; axis < array->rank; axis++)
        g_string_append_printf(text, "[%u]", array->shape[axis]);
    if (array->mapping != NULL)
        g_string_append_printf(text, " layout(\"%s\")", array->mapping);
    g_string_append_printf(text, ";\n%s", accesses);
    return predict_text(text->str);
}

static void
test_figures_hold_when_followed(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name;
        ChangeKind kind;
        const char *layout, *followed;
    } cases[] = {
        { "pairs of an accumulator", CHANGE_WIDEN,
          "__shared__ float c[8][32]; for (int r = 0; r < 8; r += 4) store<float4>(c[r + lane / 8][lane % 8 "
          "* 4]);"
          "for (int n = 0; n < 32; n += 8) for (int i = 0; i < 2; i++) load(c[lane / 4][n + lane % 4 * 2 + "
          "i]);",
          "for (int r = 0; r < 8; r += 4) store<float4>(c[r + lane / 8][lane % 8 * 4]);"
          "for (int n = 0; n < 32; n += 8) load<float2>(c[lane / 4][n + lane % 4 * 2]);" },
        { "halves of a row", CHANGE_WIDEN,
          "__shared__ half h[32][64]; store<16>(h[lane / 8][lane % 8 * 8]);"
          "for (int i = 0; i < 8; i++) load(h[lane][i]);",
          "store<16>(h[lane / 8][lane % 8 * 8]); load<16>(h[lane][0]);" },
        { "a transpose with vector stores", CHANGE_NARROW,
          "__shared__ float t[32][32]; for (int r = 0; r < 32; r += 4) store<float4>(t[r + lane / 8][lane % "
          "8 * 4]);"
          "for (int i = 0; i < 32; i++) load(t[lane][i]);",
          "for (int r = 0; r < 32; r += 4) for (int i = 0; i < 4; i++) store(t[r + lane / 8][lane % 8 * 4 + "
          "i]);"
          "for (int i = 0; i < 32; i++) load(t[lane][i]);" },
        { "a strided reduction", CHANGE_REDUCTION,
          REDUCTION("for (int k = 1; k < 256; k *= 2) if (2 * k * tid < 256) s[2 * k * tid] += s[2 * k * tid "
                    "+ k];"),
          "block(256); s[tid] = 0; for (int k = 128; k > 0; k /= 2) if (tid < k) s[tid] += s[tid + k];" },
        { "x down the rows", CHANGE_THREAD_ORDER,
          "__shared__ float a[16][16]; block(16, 16); a[threadIdx.x][threadIdx.y] = 0;"
          "for (int k = 0; k < 16; k++) load(a[threadIdx.x][k]);",
          "block(16, 16); a[threadIdx.y][threadIdx.x] = 0; for (int k = 0; k < 16; k++) "
          "load(a[threadIdx.y][k]);" },
        { "the remainder picks the row", CHANGE_THREAD_ORDER,
          "__shared__ float a[8][32]; block(256); a[tid % 8][tid / 8] = 0;",
          "block(256); a[tid / 32][tid % 32] = 0;" },
        { "the lane picks the row", CHANGE_THREAD_ORDER,
          "__shared__ float a[32][32]; block(1024); a[lane][warp] = 0;", "block(1024); a[warp][lane] = 0;" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fixture) fixture = fix_text(cases[i].layout);
        const AccessChange *change = change_of_kind(fixture, cases[i].kind);

        if (change == NULL) {
            fail_msg("%s: no advice", cases[i].name);
            return;
        }
        assert_int_equal(change->after.conflicts, 0);
        assert_same_cost(change->after, follow(fixture, change, cases[i].followed));
    }
}

static void
test_no_advice_that_cannot_be_followed(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name;
        ChangeKind kind;
        const char *layout;
    } cases[] = {
        { "a scan's up-sweep", CHANGE_REDUCTION,
          REDUCTION("for (int k = 1; k < 256; k *= 2) { int i = 2 * k * (tid + 1) - 1; if (i < 256) s[i] += "
                    "s[i - k]; }") },
        { "ldmatrix has one width", CHANGE_NARROW,
          "__shared__ float t[32][32]; ldmatrix_x4(t[lane][0]); for (int i = 0; i < 32; i += 4) "
          "load(t[lane][i]);" },
        { "neighbours that are not aligned", CHANGE_WIDEN,
          "__shared__ float t[32][32]; store<float4>(t[0][lane % 8 * 4]); load(t[lane][1]); "
          "load(t[lane][2]);" },
        { "a transpose has a column either way", CHANGE_THREAD_ORDER,
          "__shared__ float t[32][32]; block(32, 32); t[threadIdx.y][threadIdx.x] = 0; "
          "load(t[threadIdx.x][threadIdx.y]);" },
        { "ldmatrix fixes its lanes", CHANGE_THREAD_ORDER,
          "__shared__ half t[32][256]; block(1024); ldmatrix_x4(t[lane][warp * 8]);" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Fixture) fixture = fix_text(cases[i].layout);

        if (change_of_kind(fixture, cases[i].kind) != NULL)
            fail_msg("%s: %s", cases[i].name, change_of_kind(fixture, cases[i].kind)->text);
    }
}

static Fixture *
fix_column_major_kernel(const char *global_index)
{
    g_autofree char *text = g_strdup_printf("__global__ void flip(const float *in, float *out) {\n"
                                            "    __shared__ float t[32][32];\n"
                                            "    t[threadIdx.x][threadIdx.y] = in[%s];\n"
                                            "    __syncthreads();\n"
                                            "    out[%s] = t[31 - threadIdx.x][threadIdx.y];\n"
                                            "}\n",
                                            global_index, global_index);

    return fix_source(&(SourceOptions){ .path = scratch_file("columns.cu", text),
                                        .grid = { 1, 1, 1 },
                                        .block = { 32, 32, 1 },
                                        .arguments = "_,_" },
                      NULL);
}

static void
test_thread_order_keeps_global_accesses_coalesced(G_GNUC_UNUSED void **state)
{
    skip_without_toolkit();

    g_autoptr(Fixture) strided = fix_column_major_kernel("threadIdx.x * 32 + threadIdx.y");
    g_autoptr(Fixture) coalesced = fix_column_major_kernel("threadIdx.y * 32 + threadIdx.x");
    const AccessChange *change = change_of_kind(strided, CHANGE_THREAD_ORDER);

    assert_non_null(change);
    assert_contains(change->text, "Swap threadIdx.x and threadIdx.y");
    assert_contains(change->text, "256 sectors instead of 2,048");
    assert_int_equal(change->after.wavefronts, 2 * 32);
    assert_null(change_of_kind(coalesced, CHANGE_THREAD_ORDER));
}

static char *
padded_tile(unsigned rows)
{
    return g_strdup_printf("__shared__ half c[%u][72]; block(128); for (int r = 0; r < %u; r += 16)"
                           "ldmatrix_x4(c[r + lane %% 16][warp * 16 + lane / 16 * 8]);",
                           rows, rows);
}

static void
test_gives_back_padding_on_request(G_GNUC_UNUSED void **state)
{
    g_autofree char *layout = padded_tile(64);
    g_autoptr(JsonNode) unasked = json_of(banksim("fix", "-e", layout, "--json"));
    g_autoptr(JsonNode) asked = json_of(banksim("fix", "-e", layout, "--json", "--unpad"));
    g_autoptr(Run) written = banksim("fix", "-e", layout, "--unpad", "-o", "-");

    assert_int_equal(json_int_at(unasked, "kernels.0.bytes_added"), 0);
    assert_int_equal(json_int_at(asked, "kernels.0.bytes_added"), -64 * 8 * 2);
    assert_contains(written->out, "c[64][64]");
    assert_same_cost(predict_text(written->out), predict_text(layout));
}

/* With 1,024 B reserved for each block, an SM's 233,472 B hold 12 blocks of 128 rows, and 13 without padding.
 * Threads limit the smaller tile to 16 blocks either way. */
static void
test_hints_when_padding_costs_a_block(G_GNUC_UNUSED void **state)
{
    g_autofree char *large = padded_tile(128);
    g_autofree char *small = padded_tile(64);
    g_autoptr(Run) hinted = banksim("fix", "-e", large, "--json");
    g_autoptr(Run) silent = banksim("fix", "-e", small, "--json");

    assert_contains(hinted->out, "2,048 B of padding, and an SM would then hold 13 blocks instead of 12");
    assert_null(strstr(silent->out, "padding_hint"));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_figures_hold_when_followed),
        cmocka_unit_test(test_no_advice_that_cannot_be_followed),
        cmocka_unit_test(test_thread_order_keeps_global_accesses_coalesced),
        cmocka_unit_test(test_gives_back_padding_on_request),
        cmocka_unit_test(test_hints_when_padding_costs_a_block),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
