#include "layout/types.h"

#include "array/element_type.h"

#include <string.h>

#define INTEGER(spelling, bytes, has_sign)                                                                   \
    {                                                                                                        \
        .kind = TYPE_INTEGER, .name = (spelling), .size_bytes = (bytes), .alignment_bytes = (bytes),         \
        .is_signed = (has_sign), .holds_followed = true                                                      \
    }

enum {
    POINTER_BYTES = 8,
};

const Type type_void = { .kind = TYPE_VOID, .name = "void", .alignment_bytes = 1 };
const Type type_unknown = { .kind = TYPE_UNKNOWN, .name = "data", .alignment_bytes = 1 };
const Type type_float = { .kind = TYPE_REAL, .name = "float", .size_bytes = 4, .alignment_bytes = 4 };
const Type type_double = { .kind = TYPE_REAL, .name = "double", .size_bytes = 8, .alignment_bytes = 8 };
const Type type_bool = { .kind = TYPE_INTEGER,
                         .name = "bool",
                         .size_bytes = 1,
                         .alignment_bytes = 1,
                         .is_bool = true,
                         .holds_followed = true };
const Type type_int = INTEGER("int", 4, true);
const Type type_unsigned = INTEGER("unsigned int", 4, false);
const Type type_long = INTEGER("long long", 8, true);
const Type type_unsigned_long = INTEGER("unsigned long long", 8, false);

const Type *
type_integer(unsigned size_bytes, bool is_signed)
{
    static const Type narrow[2][2] = {
        { INTEGER("unsigned char", 1, false), INTEGER("char", 1, true) },
        { INTEGER("unsigned short", 2, false), INTEGER("short", 2, true) },
    };

    if (size_bytes <= 2)
        return &narrow[size_bytes - 1][is_signed];
    if (size_bytes == 4)
        return is_signed ? &type_int : &type_unsigned;
    return is_signed ? &type_long : &type_unsigned_long;
}

static Type
scalar_of(const ElementType *element, const char *name)
{
    uint32_t size_bytes = element->size_bytes / element->n_components;
    Type scalar = { .kind = TYPE_REAL, .size_bytes = size_bytes, .alignment_bytes = size_bytes };

    if (element->is_integer && size_bytes <= type_long.size_bytes)
        scalar = *type_integer(size_bytes, element->is_signed);
    scalar.name = name;
    return scalar;
}

static void
add_components(Unit *unit, Type *vector, const ElementType *element)
{
    static const char *const names[] = { "x", "y", "z", "w" };
    Member *members = unit_allocate(unit, G_N_ELEMENTS(names) * sizeof(Member));
    Type *component = unit_make(unit, Type);

    *component = scalar_of(element, unit_printf(unit, "component of %s", vector->name));
    vector->members = members;
    for (unsigned i = 0; i < element->n_components && i < G_N_ELEMENTS(names); i++) {
        members[i] = (Member){ .name = names[i], .type = component };
        type_place_member(vector, &members[i], component->alignment_bytes);
    }
    vector->size_bytes = element->size_bytes;
    vector->alignment_bytes = element->alignment_bytes;
}

const Type *
type_named(Unit *unit, const char *name)
{
    ElementType element;

    if (!element_type_find(strcmp(name, "dim3") == 0 ? "uint3" : name, &element))
        return NULL;

    Type *type = unit_make(unit, Type);
    if (element.n_components == 1 && !g_str_has_suffix(name, "1")) { /* float1 is a vector */
        *type = scalar_of(&element, name);
    } else {
        *type = (Type){ .kind = TYPE_RECORD, .name = name };
        add_components(unit, type, &element);
    }
    return type;
}

const Type *
type_pointer_to(Unit *unit, const Type *target)
{
    Type *pointer = unit_make(unit, Type);

    *pointer = (Type){ .kind = TYPE_POINTER,
                       .name = "pointer",
                       .size_bytes = POINTER_BYTES,
                       .alignment_bytes = POINTER_BYTES,
                       .holds_followed = true,
                       .holds_pointer = true,
                       .target = target };
    return pointer;
}

const Type *
type_array_of(Unit *unit, const Type *element, uint64_t length)
{
    Type *array = unit_make(unit, Type);

    *array = (Type){ .kind = TYPE_ARRAY,
                     .name = "array",
                     .size_bytes = element->size_bytes * length,
                     .alignment_bytes = element->alignment_bytes,
                     .holds_followed = element->holds_followed,
                     .holds_pointer = element->holds_pointer,
                     .height = element->height + 1,
                     .target = element,
                     .length = length };
    return array;
}

const Type *
type_reference_to(Unit *unit, const Type *referred)
{
    Type *reference = unit_make(unit, Type);

    *reference = *referred;
    reference->referred = referred;
    return reference;
}

void
type_place_member(Type *record, Member *member, uint32_t alignment_bytes)
{
    member->offset_bytes = record->is_union ? 0 : round_up(record->size_bytes, alignment_bytes);
    record->size_bytes = MAX(record->size_bytes, member->offset_bytes + member->type->size_bytes);
    record->alignment_bytes = MAX(record->alignment_bytes, alignment_bytes);
    record->holds_followed |= member->type->holds_followed;
    record->holds_pointer |= member->type->holds_pointer;
    record->height = MAX(record->height, member->type->height + 1);
    record->n_members++;
}

bool
type_find_member(const Type *record, const char *name, Member *found)
{
    for (unsigned i = 0; i < record->n_members; i++) {
        const Member *member = &record->members[i];

        if (member->name == NULL && type_find_member(member->type, name, found)) {
            found->offset_bytes += member->offset_bytes;
            return true;
        }
        if (g_strcmp0(member->name, name) == 0) {
            *found = *member;
            return true;
        }
    }
    return false;
}

const Type *
type_promoted(const Type *type)
{
    return type->size_bytes < type_int.size_bytes ? &type_int
                                                  : type_integer(type->size_bytes, type->is_signed);
}

const Type *
type_common(const Type *a, const Type *b)
{
    a = type_promoted(a);
    b = type_promoted(b);
    if (a->size_bytes != b->size_bytes)
        return a->size_bytes > b->size_bytes ? a : b;
    return a->is_signed ? b : a;
}

const Type *
type_innermost(const Type *type)
{
    while (type->kind == TYPE_ARRAY)
        type = type->target;
    return type;
}
