#include "sass/compute/random_inputs.h"

#include "base/mix_bits.h"

#include <glib.h>

/* The bits that are drawn, those that are always set, and the signs. */
static const struct {
    const char *pattern;
    uint64_t drawn, set, signs;
} types[] = {
    [INPUT_ANY] = { .drawn = 0x01ff01ff01ff01ff, .set = 0x3e003e003e003e00, .signs = 0x8000800080008000 },
    [INPUT_HALF] = { "^__half2?\\b", 0x0bff0bff0bff0bff, 0x3000300030003000, 0x8000800080008000 },
    [INPUT_DOUBLE] = { "^double\\d?\\b", 0x003fffffffffffff, 0x3fc0000000000000, 0x8000000000000000 },
    [INPUT_INT] = { "^(unsigned )?int\\b", .drawn = 0x000000ff000000ff },
    [INPUT_LONG] = { "^(unsigned )?long\\b", .drawn = 0xff },
};

InputType
input_type_of(const char *pointer_type)
{
    for (InputType type = INPUT_HALF; type < G_N_ELEMENTS(types); type++)
        if (g_regex_match_simple(types[type].pattern, pointer_type, G_REGEX_RAW, 0))
            return type;
    return INPUT_ANY;
}

uint64_t
random_input(InputType type, bool has_negatives, uint64_t seed, uint64_t index)
{
    uint64_t bits = mix_bits(mix_bits(0, seed), index);

    return (bits & (types[type].drawn | (has_negatives ? types[type].signs : 0))) | types[type].set;
}
