/* The sectors of single global requests, against the H100's counters. */
#include "model/sectors.h"
#include "support/support.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_LANE_WORD = 4,
};

static Lanes
read_lanes(char **words)
{
    Lanes lanes = { 0 };

    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        const char *colon = strchr(words[lane], ':'), *global = colon != NULL ? colon + 1 : words[lane];

        lanes.active |= (uint32_t) (words[lane][0] != '-') << lane;
        lanes.shared[lane] = colon != NULL ? strtoul(words[lane], NULL, 10) : 0;
        lanes.global[lane] = *global == '-' ? NO_SOURCE : strtoul(global, NULL, 10);
    }
    return lanes;
}

static bool
lanes_race(const Lanes *lanes)
{
    for (unsigned i = 0; i < WARP_LANES * WARP_LANES; i++) {
        unsigned a = i / WARP_LANES, b = i % WARP_LANES;

        if (a < b && lane_is_in(lanes->active, a) && lane_is_in(lanes->active, b) &&
            lanes->shared[a] == lanes->shared[b])
            return true;
    }
    return false;
}

static unsigned
predict(const char *form, unsigned width_bytes, const Lanes *lanes)
{
    const Op copy = { .kind = strstr(form, ".cg") != NULL ? OP_COPY_BYPASS : OP_COPY_CACHED,
                      .width_bytes = width_bytes };
    Footprint footprint;

    if (g_str_has_prefix(form, "cp.async"))
        footprint.sectors = copy_sectors(&copy, lanes, &footprint.ideal_sectors);
    else
        global_footprint(lanes->global, lanes->active, width_bytes, &footprint);
    assert_in_range(footprint.ideal_sectors, footprint.sectors > 0, footprint.sectors);
    return footprint.sectors;
}

static void
test_recorded_requests(G_GNUC_UNUSED void **state)
{
    g_autofree char *text = read_file("traces/h100-sectors.txt", NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(strchr(text, '\n') + 1), "\n", -1);
    unsigned n_racing = 0, n_racing_wrong = 0;

    assert_int_equal(g_strv_length(lines), 1728);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", -1);
        Lanes lanes = read_lanes(words + FIRST_LANE_WORD);
        bool is_store = g_str_has_prefix(*line, "st"), is_atomic = strstr(words[0], ".add") != NULL;
        unsigned predicted = is_atomic ? 0 : predict(words[0], strtoul(words[1], NULL, 10), &lanes);
        bool matches =
            predicted == strtoul(words[2 + is_store], NULL, 10) && g_str_equal(words[3 - is_store], "0");

        if (g_str_has_prefix(*line, "cp.async.cg") && lanes_race(&lanes)) {
            n_racing++;
            n_racing_wrong += !matches;
        } else if (!matches) {
            fail_msg("%u sectors predicted for %s", predicted, *line);
        }
    }
    assert_int_equal(n_racing, 26);
    assert_int_equal(n_racing_wrong, 4);
}

static void
test_ideal_counts_each_byte_once(G_GNUC_UNUSED void **state)
{
    uint64_t addresses[WARP_LANES];
    Footprint footprint;

    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        addresses[lane] = (uint64_t) (lane % 3) * 1000 * 16;
    global_footprint(addresses, UINT32_MAX, 16, &footprint);
    assert_int_equal(footprint.sectors, 3);
    assert_int_equal(footprint.ideal_sectors, 2);
    assert_int_equal(footprint.n_lines, 3);
    assert_int_equal(footprint.lines[2], 250);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_recorded_requests),
        cmocka_unit_test(test_ideal_counts_each_byte_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
