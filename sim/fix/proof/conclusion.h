/* What follows from the attempts: the report's figures, the diff, and what may be claimed. */
#pragma once

#include "fix/proof/proof.h"

/* Brings the report into line with its proof. Each array keeps at most `max_fixes`. */
gboolean proof_conclude(FixReport *report, unsigned max_fixes, GError **error);

/* The next four also take a NULL proof. */

/* How the patch changes the array, or with a NULL array the kernel's thread order. NULL if it does not. */
const Choice *proof_choice(const Proof *proof, const KernelFixes *kernel, const RegionFixes *array);
/* Whether such a change was compiled, and was not taken. */
bool proof_rejects(const Proof *proof, const KernelFixes *kernel, const RegionFixes *array);
/* "FILE:LINE: why" if none of the array's fixes can be written; else NULL. */
const char *proof_refusal(const Proof *proof, const RegionFixes *array);

typedef struct {
    double before_us, after_us; /* 0 where it is not known */
} TimeChange;

/* `after_us` is known with a patch. */
TimeChange proof_times(const Proof *proof, const KernelFixes *kernel);

/* Whether no array was in need of a fix. */
bool proof_is_needless(const Proof *proof);
/* What has been shown of the patch's results, or why there is no patch, in sentences. */
char *proof_statement(const Proof *proof);
/* "slower", "differs", ...; NULL for none. */
const char *objection_name(Objection objection);
