/* The parameters of a Triton kernel, as its TTGIR declares them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *name;
    char *type;             /* "i32", "*f16" or "descriptor" */
    bool is_multiple_of_16; /* Triton compiled the kernel for such values only */
} TritonParameter;

/* What a launch in Python passes. That is one parameter, but for a tensor descriptor, which is
 *   with TMA:     map, shape (i32), strides (i64);
 *   without TMA:  pointer, shape (i64), strides (i64), flags (i1), shape (i32), strides (i64).
 * Documented: make_tensordesc_arg() in triton/backends/nvidia/driver.py, 3.6 and 3.9. */
typedef struct {
    unsigned first_parameter, n_parameters;
    unsigned rank;    /* of a descriptor; else 0 */
    unsigned n_flags; /* whether it pads with NaN, and then whether it rounds to tf32 */
    bool has_map;
} TritonArgument;

typedef struct {
    GArray *parameters; /* TritonParameter, without the pointers to scratch memory that Triton appends */
    GArray *arguments;  /* TritonArgument */
} TritonSignature;

TritonSignature *triton_signature_read(const char *ttgir, GError **error);
/* For an entry without TTGIR. The parameters' names and types are "". */
TritonSignature *triton_signature_untyped(unsigned n_parameters);
void triton_signature_free(TritonSignature *signature);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TritonSignature, triton_signature_free)

static inline const TritonParameter *
triton_parameter(const TritonSignature *signature, unsigned index)
{
    return &g_array_index(signature->parameters, TritonParameter, index);
}
