#include "trace/text_lanes.h"

#include "model/error.h"
#include "trace/formats.h"
#include "trace/text_words.h"

#include <string.h>

#define EACH_BYTE(value) (0x0101010101010101ULL * (value))

static bool
is_separator(char c)
{
    return c == ',' || is_blank(c);
}

static gboolean
parse_lane(const char *word, const char *end, const Op *op, unsigned lane, Lanes *lanes, GError **error)
{
    int shown = MIN(end - word, 40);
    const char *colon = op_is_copy(op) ? memchr(word, ':', end - word) : end;
    uint64_t shared;

    lanes->shared[lane] = 0;
    if (lane >= op->n_lanes || (end - word == 1 && *word == '-'))
        return TRUE;
    if (colon == NULL || (colon != end && !parse_number(colon + 1, end, &lanes->global[lane])))
        return fail_input(error, "lane %u: a cp.async lane is shared:global, not '%.*s'", lane, shown, word);
    if (!parse_number(word, colon, &shared))
        return fail_input(error,
                          "lane %u: '%.*s' is not an address; write it in decimal or 0x, or - for none", lane,
                          shown, word);
    if (shared > UINT32_MAX)
        return fail_input(error, "lane %u: address %.*s is outside shared memory, which ends below %u", lane,
                          shown, word, SHARED_LIMIT_BYTES);
    lanes->shared[lane] = shared;
    lanes->active |= 1U << lane;
    return TRUE;
}

static gboolean
parse_from(const char *text, unsigned lane, const Op *op, Lanes *lanes, GError **error)
{
    for (;; lane++) {
        while (is_separator(*text))
            text++;
        if (*text == '\0' || *text == '#')
            break;
        const char *word = text;

        while (*text != '\0' && !is_separator(*text))
            text++;
        if (memchr(word, '=', text - word) != NULL)
            return fail_input(error, "'%.*s' must come before the lanes", (int) MIN(text - word, 40), word);
        if (lane < WARP_LANES && !parse_lane(word, text, op, lane, lanes, error))
            return FALSE;
    }
    return lane == WARP_LANES ||
           fail_input(error, "expected %d lanes, found %u; write - for an inactive lane", WARP_LANES, lane);
}

gboolean
lanes_parse_plainly(const char *text, const Op *op, Lanes *lanes, GError **error)
{
    lanes->active = 0;
    return parse_from(text, 0, op, lanes, error);
}

/* The value of the first `n_digits` bytes of `digits`, which hold 0 to 9 with the leading digit lowest. */
static uint32_t
sum_digits(uint64_t digits, unsigned n_digits)
{
    digits <<= 64 - 8 * n_digits;
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FFULL;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFFULL;
    return (digits * (10000ULL << 32 | 1)) >> 32;
}

/* Takes the lanes that look as programs print them, eight bytes at a time, and leaves the rest to
 * parse_from(). */
gboolean
lanes_parse(const char *text, const Op *op, Lanes *lanes, GError **error)
{
    uint32_t inactive = 0;
    unsigned lane = 0;

    if (op_is_copy(op))
        return lanes_parse_plainly(text, op, lanes, error);
    for (; lane < WARP_LANES; lane++) {
        uint64_t bytes;

        memcpy(&bytes, text, sizeof bytes);
        uint64_t digits = GUINT64_FROM_LE(bytes) ^ EACH_BYTE('0');
        uint64_t others = ((digits + EACH_BYTE(0x76)) | digits) & EACH_BYTE(0x80);
        unsigned length = __builtin_ctzll(others | 1ULL << 63) / 8;

        if (G_LIKELY(length > 0)) {
            lanes->shared[lane] = sum_digits(digits, length);
        } else if (*text == '-') {
            lanes->shared[lane] = 0;
            length = 1;
        } else {
            break;
        }
        char after = text[length];

        if (G_UNLIKELY(after != ' ' && after != '\0' && !is_separator(after)))
            break;
        inactive |= (uint32_t) (*text == '-') << lane;
        if (G_UNLIKELY(after == '\0')) {
            text += length;
            lane++;
            break;
        }
        text += length + 1;
    }
    lanes->active = op_used_lanes(op, ~inactive & (uint32_t) ((1ULL << lane) - 1));
    return parse_from(text, lane, op, lanes, error);
}

static void
append_number(GString *text, char before, uint64_t number)
{
    char digits[24];
    char *first = digits + sizeof digits;

    do {
        *--first = '0' + number % 10;
        number /= 10;
    } while (number != 0);
    *--first = before;
    g_string_append_len(text, first, digits + sizeof digits - first);
}

void
text_trace_append_lanes(GString *text, const Op *op, const Lanes *lanes)
{
    uint32_t used = op_used_lanes(op, lanes->active);

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        if (!lane_is_in(used, lane)) {
            g_string_append(text, " -");
            continue;
        }
        append_number(text, ' ', lanes->shared[lane]);
        if (op_is_copy(op))
            append_number(text, ':', lanes->global[lane]);
    }
}
