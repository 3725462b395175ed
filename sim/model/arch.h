/* Architectures as data: which counting rules hold on each, and how we know. */
#pragma once

#include "model/op.h"

/* How far to trust a figure, from most to least. A sum has the weakest basis of its terms. */
typedef enum {
    BASIS_MEASURED,
    BASIS_PUBLISHED,
    BASIS_ASSUMED,
    BASIS_ESTIMATE,
    BASIS_DATA_DEPENDENT,
} Basis;

/* The rules of cost.c. All hold on every architecture; the accuracy table drops them one at a time. */
typedef enum {
    RULE_BROADCAST = 1 << 0,        /* lanes on one word are served together */
    RULE_PHASES = 1 << 1,           /* wide accesses are served in fixed groups of lanes */
    RULE_PAIRING = 1 << 2,          /* paired wide loads take half the phases */
    RULE_GENERIC_UNPAIRED = 1 << 3, /* generic loads never pair */
    RULE_EMPTY_PHASES = 1 << 4,     /* a phase with no active lane takes no wavefront */
    RULE_SERIAL_ATOMICS = 1 << 5,   /* atomics on one word take a wavefront each */
    RULE_MERGED_INCREMENT = 1 << 6, /* ... except ATOMS.POPC.INC */
    RULE_DOUBLE_CAS = 1 << 7,       /* every wavefront of a CAS counts twice */
    RULE_GENERIC_OPERANDS = 1 << 8, /* a generic store or atomic takes a cycle for each register it sends */
    RULE_SPIN_NEVER_WAITS = 1 << 9, /* ATOMS.CAST.SPIN has no conflicts */
} Rule;

typedef enum {
    EVIDENCE_LOADS,
    EVIDENCE_PAIRING,
    EVIDENCE_MATRIX_LOADS,
    EVIDENCE_OTHERS, /* stores, generic accesses, atomics, cp.async and shuffles */
    N_EVIDENCE,
} Evidence;

typedef struct {
    const char *name;   /* "sm_90" */
    const Basis *basis; /* indexed by Evidence */
    unsigned sm;        /* 90 */
    unsigned dropped_rules;
} Arch;

const char *basis_name(Basis basis);

/* Takes "sm_90", "sm_90a", "SM90", "90" and "9.0". */
const Arch *arch_find(const char *name, GError **error);
const Arch *arch_default(void);
const Arch *arch_all(size_t *n_archs);

/* Whether a GPU of this architecture runs machine code built for `sm`. */
bool machine_code_runs_on(unsigned sm, const Arch *arch);

/* Refuses an instruction that the architecture lacks. */
gboolean arch_check_op(const Arch *arch, const Op *op, GError **error);
/* Refuses one that only earlier architectures have. A trace may still hold it. */
gboolean arch_check_op_not_dropped(const Arch *arch, const Op *op, GError **error);
