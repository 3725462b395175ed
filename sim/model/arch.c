#include "model/arch.h"

#include "base/error.h"

#include <string.h>

/* Measured: H100 80GB HBM3, traces/h100-requests.trace. docs/internals/hardware.md lists the published
 * sources. */
static const Basis all_measured[N_EVIDENCE] = {
    [EVIDENCE_LOADS] = BASIS_MEASURED,
    [EVIDENCE_PAIRING] = BASIS_MEASURED,
    [EVIDENCE_MATRIX_LOADS] = BASIS_MEASURED,
    [EVIDENCE_OTHERS] = BASIS_MEASURED,
};

#define FROM_OTHERS(loads, pairing, matrix_loads)                                                            \
    {                                                                                                        \
        [EVIDENCE_LOADS] = BASIS_##loads, [EVIDENCE_PAIRING] = BASIS_##pairing,                              \
        [EVIDENCE_MATRIX_LOADS] = BASIS_##matrix_loads, [EVIDENCE_OTHERS] = BASIS_ASSUMED,                   \
    }

static const Basis all_assumed[N_EVIDENCE] = FROM_OTHERS(ASSUMED, ASSUMED, ASSUMED);
static const Basis loads_published[N_EVIDENCE] = FROM_OTHERS(PUBLISHED, ASSUMED, ASSUMED);
static const Basis pairing_published[N_EVIDENCE] = FROM_OTHERS(PUBLISHED, PUBLISHED, ASSUMED);
static const Basis ldmatrix_published[N_EVIDENCE] = FROM_OTHERS(PUBLISHED, ASSUMED, PUBLISHED);

#define ARCH(number, evidence)                                                                               \
    {                                                                                                        \
        .name = "sm_" #number, .sm = (number), .basis = (evidence)                                           \
    }

static const Arch archs[] = {
    ARCH(50, all_assumed),       ARCH(52, all_assumed),        ARCH(53, all_assumed),
    ARCH(60, loads_published),   ARCH(61, loads_published),    ARCH(62, all_assumed),
    ARCH(70, pairing_published), ARCH(72, pairing_published),  ARCH(75, pairing_published),
    ARCH(80, pairing_published), ARCH(86, pairing_published),  ARCH(87, all_assumed),
    ARCH(88, all_assumed),       ARCH(89, ldmatrix_published), ARCH(90, all_measured),
    ARCH(100, loads_published),  ARCH(101, all_assumed),       ARCH(103, all_assumed),
    ARCH(110, all_assumed),      ARCH(120, all_assumed),       ARCH(121, all_assumed),
};

const char *
basis_name(Basis basis)
{
    static const char *const names[] = {
        [BASIS_MEASURED] = "measured", [BASIS_PUBLISHED] = "published",           [BASIS_ASSUMED] = "assumed",
        [BASIS_ESTIMATE] = "estimate", [BASIS_DATA_DEPENDENT] = "data-dependent",
    };

    return names[basis];
}

const Arch *
arch_find(const char *name, GError **error)
{
    const char *rest = name + (g_ascii_strncasecmp(name, "sm", 2) == 0 ? 2 : 0);
    unsigned sm = 0;

    rest += *rest == '_';
    for (; (g_ascii_isdigit(*rest) || *rest == '.') && sm < 1000; rest++)
        sm = *rest == '.' ? sm : sm * 10 + g_ascii_digit_value(*rest);
    rest += *rest != '\0' && strchr("aAfF", *rest) != NULL;
    for (size_t i = 0; *rest == '\0' && i < G_N_ELEMENTS(archs); i++) {
        if (archs[i].sm == sm)
            return &archs[i];
    }

    g_autoptr(GString) known = g_string_new(sm >= 30 && sm < 40 ? "Kepler's banks differ; " : "");

    g_string_append(known, "known are");
    for (size_t i = 0; i < G_N_ELEMENTS(archs); i++)
        g_string_append_printf(known, " %s", archs[i].name);
    g_set_error(error, SIM_ERROR, SIM_ERROR_INPUT, "unknown architecture '%.40s'; %s", name, known->str);
    return NULL;
}

const Arch *
arch_default(void)
{
    return arch_find("sm_90", NULL);
}

const Arch *
arch_all(size_t *n_archs)
{
    *n_archs = G_N_ELEMENTS(archs);
    return archs;
}

gboolean
arch_check_op(const Arch *arch, const Op *op, GError **error)
{
    return arch->sm >= op->first_sm || fail_input(error, "%s has no %s, which needs sm_%u or later",
                                                  arch->name, op->mnemonic, op->first_sm);
}

/* Documented: PTX ISA, wgmma, which needs sm_90a. */
gboolean
arch_check_op_not_dropped(const Arch *arch, const Op *op, GError **error)
{
    return op->kind != OP_WARPGROUP_MMA || arch->sm <= op->first_sm ||
           fail_input(error, "%s has no wgmma, which only sm_%u has", arch->name, op->first_sm);
}

/* Documented: CUDA C++ Programming Guide, binary compatibility. */
bool
machine_code_runs_on(unsigned sm, const Arch *arch)
{
    return sm / 10 == arch->sm / 10 && sm <= arch->sm;
}
