/* C's types, as far as addresses need them. Integers and pointers are followed; all else is data. */
#pragma once

#include "base/integers.h"
#include "layout/unit.h"
#include "model/wmma.h"

#define MAX_TYPE_BYTES (UINT64_C(1) << 40)

typedef enum {
    TYPE_VOID,
    TYPE_UNKNOWN, /* of an undeclared name, or named and never defined */
    TYPE_AUTO,    /* stands in until an initialiser or an argument decides it */
    TYPE_INTEGER,
    TYPE_REAL,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_RECORD, /* a struct, a union or a vector type */
} TypeKind;

typedef struct Type Type;
typedef struct Scope Scope;

typedef struct {
    const char *name; /* NULL for an anonymous struct or union */
    const Type *type;
    uint64_t offset_bytes;
} Member;

struct Type {
    TypeKind kind;
    const char *name;
    uint64_t size_bytes; /* 0 when unknown */
    uint32_t alignment_bytes;
    bool is_signed, is_bool, is_union;
    bool holds_followed; /* is or contains an integer or a pointer */
    bool holds_pointer;
    unsigned height;                   /* of the types inside it */
    const Type *target;                /* of a pointer or an array */
    uint64_t length;                   /* of an array; 0 when it is not given */
    const Type *referred;              /* when a typedef or decltype names a reference: to what */
    const WmmaFragment *fragment;      /* of a wmma::fragment, which is data */
    uint32_t promised_alignment_bytes; /* of a cuda::aligned_size_t */
    const Member *members;
    unsigned n_members;
    const Scope *scope;   /* the constants and types that a struct declares or inherits, or NULL */
    bool has_constructor; /* or default values, so that braces do not simply list its members */
};

extern const Type type_void, type_unknown, type_bool, type_int, type_unsigned, type_long, type_unsigned_long,
    type_float, type_double;

const Type *type_integer(unsigned size_bytes, bool is_signed);
/* A one-word type that CUDA defines, such as half2 or uint8_t; else NULL. */
const Type *type_named(Unit *unit, const char *name);
const Type *type_pointer_to(Unit *unit, const Type *target);
const Type *type_array_of(Unit *unit, const Type *element, uint64_t length);

/* Like `referred` in every way, but a declaration with it makes a reference. */
const Type *type_reference_to(Unit *unit, const Type *referred);

/* Appends a member to a record being defined, and sets its offset. */
void type_place_member(Type *record, Member *member, uint32_t alignment_bytes);
/* Also looks inside anonymous members; the offset is from the start of `record`. */
bool type_find_member(const Type *record, const char *name, Member *found);

/* C's integer promotions and usual arithmetic conversions, for integer types. */
const Type *type_promoted(const Type *type);
const Type *type_common(const Type *a, const Type *b);

/* The element of an array of any rank; any other type itself. */
const Type *type_innermost(const Type *type);

static inline bool
type_is_followed(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER;
}
