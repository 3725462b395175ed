/* Seen in nvcc 13.0's code for sm_75, sm_80, sm_90 and sm_120, for every fragment below. The tests compile
 * them again and compare each lane's address. */
#include "model/wmma.h"

#include "base/error.h"

static const unsigned element_bytes[] = {
    [WMMA_HALF] = 2, [WMMA_BFLOAT16] = 2, [WMMA_INT8] = 1, [WMMA_INT] = 4, [WMMA_FLOAT] = 4, [WMMA_DOUBLE] = 8
};

enum {
    QUAD_LANES = 4,
    N_QUADS = WARP_LANES / QUAD_LANES,
};

static bool
exists(const WmmaFragment *f)
{
    bool is_sum = f->use == WMMA_ACCUMULATOR;

    if (f->element == WMMA_DOUBLE)
        return f->m == 8 && f->n == 8 && f->k == 4;
    if (f->k == 8)
        return f->m == 16 && f->n == 16 && f->element == WMMA_FLOAT;
    return f->k == 16 && f->m * f->n == 256 && (f->m == 8 || f->m == 16 || f->m == 32) &&
           (f->element == WMMA_HALF || is_sum == (f->element == WMMA_INT || f->element == WMMA_FLOAT));
}

/* Covers the fragment with parts of this size, each of which takes `n_each` instructions, one row apart. */
static void
cover(WmmaAccess *access, unsigned part_rows, unsigned part_bytes, unsigned n_each)
{
    for (unsigned row = 0; row < access->rows; row += part_rows)
        for (unsigned byte = 0; byte < access->row_bytes; byte += part_bytes)
            for (unsigned i = 0; i < n_each; i++)
                access->instructions[access->n_instructions++] = (WmmaOffset){ row + i, byte };
}

/* The 8 x 8 matrices go down the rows first, unless the fragment lies wide. */
static void
use_ldmatrix(WmmaAccess *access, const WmmaFragment *fragment, unsigned most_matrices, bool transposed)
{
    unsigned n_matrices = MIN(access->rows * access->row_bytes / BANK_ROW_BYTES, most_matrices);
    unsigned columns = access->row_bytes / access->element_bytes;
    bool goes_across = fragment->element == WMMA_HALF &&
                       (columns > access->rows || (columns == access->rows && fragment->is_column_major));
    unsigned n_second = n_matrices > 1 ? 2 : 1, n_third = n_matrices > 2 ? 2 : 1;

    g_snprintf(access->mnemonic, sizeof access->mnemonic, "LDSM.16.%s%s", transposed ? "MT88" : "M88",
               n_matrices == 4   ? ".4"
               : n_matrices == 2 ? ".2"
                                 : "");
    access->width_bytes = MATRIX_ROW_BYTES;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        unsigned second = lane / MATRIX_ROWS % n_second, third = lane / (2 * MATRIX_ROWS) % n_third;

        access->lanes[lane] = (WmmaOffset){ lane % MATRIX_ROWS + MATRIX_ROWS * (goes_across ? third : second),
                                            MATRIX_ROW_BYTES * (goes_across ? second : third) };
    }
    cover(access, MATRIX_ROWS * (goes_across ? n_third : n_second),
          MATRIX_ROW_BYTES * (goes_across ? n_second : n_third), 1);
}

/* Each lane holds `n_each` neighbouring elements, and a quad of lanes 4 * n_each. They lie along a row, or
 * else down a column. */
static void
use_quads(WmmaAccess *access, unsigned n_each, bool along_rows, const char *name)
{
    static const char *const widths[] = { [1] = ".U8", [4] = "", [8] = ".64", [16] = ".128" };
    unsigned width_bytes = access->width_bytes = access->element_bytes * (along_rows ? n_each : 1);

    g_snprintf(access->mnemonic, sizeof access->mnemonic, "%s%s", name, widths[width_bytes]);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        access->lanes[lane] =
            along_rows ? (WmmaOffset){ lane / QUAD_LANES, lane % QUAD_LANES * width_bytes }
                       : (WmmaOffset){ lane % QUAD_LANES * n_each, lane / QUAD_LANES * width_bytes };
    if (along_rows)
        cover(access, N_QUADS, QUAD_LANES * width_bytes, 1);
    else
        cover(access, QUAD_LANES * n_each, N_QUADS * width_bytes, n_each);
}

gboolean
wmma_access(const Arch *arch, const WmmaFragment *fragment, bool stores, WmmaAccess *access, GError **error)
{
    unsigned rows = fragment->use == WMMA_MATRIX_B ? fragment->k : fragment->m,
             columns = fragment->use == WMMA_MATRIX_A ? fragment->k : fragment->n;
    bool is_column_major = fragment->is_column_major,
         k_is_contiguous = is_column_major == (fragment->use == WMMA_MATRIX_B);
    /* For the types that came with sm_80, nvcc uses generic accesses even where it knows the array. */
    bool is_generic = fragment->element == WMMA_BFLOAT16 || fragment->k != 16;
    const char *name = is_generic ? (stores ? "ST.E" : "LD.E") : (stores ? "STS" : "LDS");

    if (!exists(fragment) || (stores && fragment->use != WMMA_ACCUMULATOR))
        return fail_input(error, "wmma %s no such fragment of %u x %u x %u", stores ? "stores" : "has",
                          fragment->m, fragment->n, fragment->k);
    if (arch->sm < (is_generic ? 80 : 75))
        return fail_input(error, "the accesses of this wmma fragment are known from sm_%u on, not for %s",
                          is_generic ? 80 : 75, arch->name);
    *access =
        (WmmaAccess){ .element_bytes = element_bytes[fragment->element],
                      .rows = is_column_major ? columns : rows,
                      .row_bytes = (is_column_major ? rows : columns) * element_bytes[fragment->element] };
    if (fragment->use == WMMA_ACCUMULATOR) {
        /* The 8 x 32 product is computed as its transpose. Halves are transposed in registers. */
        bool is_turned = fragment->n == 32 && (fragment->element != WMMA_INT || arch->sm >= 80);

        use_quads(access, 2, fragment->element == WMMA_HALF || is_column_major == is_turned, name);
    } else if (fragment->element == WMMA_HALF) {
        use_ldmatrix(access, fragment, arch->sm >= 80 ? 4 : 2, !k_is_contiguous);
    } else if (fragment->element == WMMA_INT8 && k_is_contiguous) {
        use_ldmatrix(access, fragment, 2, false);
    } else {
        use_quads(access, MAX(BANK_BYTES / access->element_bytes, 1),
                  k_is_contiguous || fragment->element == WMMA_BFLOAT16, name);
    }
    return TRUE;
}
