#include "trace/text_lanes.h"

#include "model/error.h"
#include "trace/formats.h"
#include "trace/text_words.h"

#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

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

gboolean
lanes_parse_plainly(const char *text, const Op *op, Lanes *lanes, GError **error)
{
    unsigned lane = 0;

    lanes->active = 0;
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

#ifdef __SSE2__
enum {
    BLOCK_BYTES = 64,
};

/* A bit for each byte of a block. */
typedef struct {
    uint64_t digits, dashes, separators;
} Classes;

static inline __m128i
bytes_equal(__m128i bytes, char c)
{
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c));
}

static inline Classes
classify(const char *block)
{
    Classes classes = { 0 };

    for (int i = 0; i < BLOCK_BYTES; i += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *) (block + i));
        __m128i digits =
            _mm_cmplt_epi8(_mm_sub_epi8(bytes, _mm_set1_epi8('0' - 128)), _mm_set1_epi8(10 - 128));
        __m128i separators = _mm_or_si128(bytes_equal(bytes, ' '),
                                          _mm_or_si128(bytes_equal(bytes, ','), bytes_equal(bytes, '\t')));

        classes.digits |= (uint64_t) _mm_movemask_epi8(digits) << i;
        classes.dashes |= (uint64_t) _mm_movemask_epi8(bytes_equal(bytes, '-')) << i;
        classes.separators |= (uint64_t) _mm_movemask_epi8(separators) << i;
    }
    return classes;
}

/* Notes where each lane starts. False unless the line is 32 decimal numbers or lone dashes. */
static bool
find_lanes(const char *text, const char **starts, bool *has_dashes)
{
    uint64_t words_before = 0, dashes_before = 0; /* the last byte of the block before */
    unsigned n_lanes = 0;

    for (;; text += BLOCK_BYTES) {
        Classes classes = classify(text);
        uint64_t others = ~(classes.digits | classes.dashes | classes.separators);
        uint64_t within_line = (others & -others) - 1;
        uint64_t words = (classes.digits | classes.dashes) & within_line,
                 dashes = classes.dashes & within_line;
        uint64_t firsts = words & ~(words << 1 | words_before);

        if ((dashes & ~firsts) != 0 || (words & (dashes << 1 | dashes_before)) != 0)
            return false;
        for (; firsts != 0; firsts &= firsts - 1)
            starts[n_lanes++] = text + __builtin_ctzll(firsts);
        *has_dashes |= dashes != 0;
        if (others != 0 || n_lanes > WARP_LANES)
            return n_lanes == WARP_LANES && text[__builtin_ctzll(others)] == '\0';
        words_before = words >> 63;
        dashes_before = dashes >> 63;
    }
}

/* The digits at `start`, moved to the top of a word. Of the bytes that find_lanes() lets through, only digits
 * have bit 4. */
static inline uint64_t
right_aligned(const char *start, bool *too_long)
{
    uint64_t bytes;

    memcpy(&bytes, start, sizeof bytes);

    uint64_t ends = ~bytes & 0x1010101010101010ULL;

    *too_long |= ends == 0;
    return bytes << 8 << (60 - __builtin_ctzll(ends | 1ULL << 60));
}

/* Two words of eight digits become four sums of four digits. */
static inline __m128i
sum_fours(uint64_t first, uint64_t second)
{
    __m128i digits = _mm_and_si128(_mm_set_epi64x(second, first), _mm_set1_epi8(15));
    __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);

    return _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
}

static bool
parse_decimal_lanes(const char *text, const Op *op, Lanes *lanes)
{
    const char *starts[WARP_LANES + BLOCK_BYTES / 2];
    bool has_dashes = false, too_long = false;

    if (op_is_copy(op) || !find_lanes(text, starts, &has_dashes))
        return false;
    for (unsigned lane = 0; lane < WARP_LANES; lane += 4) {
        __m128i low =
            sum_fours(right_aligned(starts[lane], &too_long), right_aligned(starts[lane + 1], &too_long));
        __m128i high =
            sum_fours(right_aligned(starts[lane + 2], &too_long), right_aligned(starts[lane + 3], &too_long));

        _mm_storeu_si128((__m128i *) &lanes->shared[lane],
                         _mm_madd_epi16(_mm_packs_epi32(low, high), _mm_set1_epi32(1 << 16 | 10000)));
    }
    lanes->active = op_used_lanes(op, UINT32_MAX);
    for (unsigned lane = 0; has_dashes && lane < WARP_LANES; lane++)
        lanes->active &= ~((uint32_t) (*starts[lane] == '-') << lane);
    return !too_long;
}
#endif

gboolean
lanes_parse(const char *text, const Op *op, Lanes *lanes, GError **error)
{
#ifdef __SSE2__
    if (parse_decimal_lanes(text, op, lanes))
        return TRUE;
#endif
    return lanes_parse_plainly(text, op, lanes, error);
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
