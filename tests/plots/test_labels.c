/* The text of the pictures, as a browser lays out their SVG. */
#include "browser.h"
#include "plotted.h"

#include "plots/times.h"

/* Names each pair of labels that overlap, and each label that leaves the picture. A text's box has room above
 * and below its letters, which is left out. */
static const char crowded_labels[] =
    "(() => {"
    "  const page = document.documentElement.getBoundingClientRect(), faults = [];"
    "  const labels = all('text').filter((label) => label.textContent.trim() !== '').map((label) => {"
    "    const { left, right, top, bottom } = label.getBoundingClientRect();"
    "    const room = 0.12 * Math.min(bottom - top, right - left);"
    "    return { name: label.textContent, left, right, top: top + room, bottom: bottom - room };"
    "  });"
    "  labels.forEach((a, i) => {"
    "    if (a.left < page.left || a.right > page.right || a.top < page.top || a.bottom > page.bottom)"
    "      faults.push(`${a.name} is cut off`);"
    "    for (const b of labels.slice(i + 1))"
    "      if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)"
    "        faults.push(`${a.name} overlaps ${b.name}`);"
    "  });"
    "  return labels.length < 8 || all('parsererror').length > 0 ? 'no picture' : faults.slice(0, 5).join('; "
    "');"
    "})()";

static void
assert_legible(Browser *browser, const char *const *arguments)
{
    browser_open(browser, plot_to("labels.svg", arguments));

    const char *faults = browser_evaluate(browser, crowded_labels);

    if (*faults != '\0')
        fail_msg("plot %s: %s", g_strjoinv(" ", (char **) arguments), faults);
}

static void
test_banks_at_any_number_of_sites(void **state)
{
    static const unsigned counts[] = { 0, 1, 13, 31, 2000 };

    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        assert_legible(*state, STRINGS(trace_with_sites(counts[i])));
    assert_legible(*state, STRINGS(CORPUS));
}

static void
test_every_kind(void **state)
{
    static const char *const sources[] = { TRANSPOSE, SGEMM, HGEMM };
    static const char *const kinds[] = { "banks", "lanes", "tile", "fix" };

    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++)
            assert_legible(*state, STRINGS(sources[i], "--kind", kinds[k]));
    assert_legible(*state, STRINGS(TRANSPOSE, "--sweep", "PAD=0..99"));
    assert_legible(*state, STRINGS(SGEMM, "--sweep", "PAD_A=0..3,PAD_B=0..4"));
    assert_legible(*state, STRINGS(CORPUS, "--kind", "validation"));
    assert_legible(*state, STRINGS("traces/h100-requests.trace", "--kind", "validation"));
}

static void
test_tiles_of_awkward_shapes(void **state)
{
    static const char *const layouts[] = {
        "__shared__ int one[1]; load(one[0]);",
        "__shared__ float tall[2048][2]; load(tall[16 * lane][1]);",
        "__shared__ float wide[2][4096]; load(wide[1][32 * lane]);",
        "__shared__ float4 cube[4][8][8]; load(cube[lane / 8][lane % 8][0]);",
        "__shared__ char bytes[40001]; load(bytes[1024 * lane]);",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        assert_legible(*state, STRINGS("-e", layouts[i], "--kind", "tile"));
}

static void
test_names_stay_text(void **state)
{
    static const char *const kinds[] = { "banks", "lanes", "tile" };
    const char *trace =
        scratch_file("awkward.trace", "kernel K" AWKWARD "%25s\nLDS at=F" AWKWARD ".cu:7 0 128 - - - - - "
                                      "- - - - - - - - - - - - - - - - - - - - - - - - -\n");

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        assert_legible(*state, STRINGS(trace, "--kind", kinds[i]));

        const char *texts =
            browser_evaluate(*state, "all('text').map((label) => label.textContent).join('\\n')");

        assert_contains(texts, "K" AWKWARD "%s");
        assert_contains(texts, "F" AWKWARD ".cu:7");
    }
}

static void
test_kernel_times(void **state)
{
    static const KernelTime kernels[] = {
        { "sgemm", 1390, 1350, 1208 },
        { AWKWARD, 4, .floor_us = 1 },
    };
    g_autoptr(Chart) chart = times_chart(kernels, G_N_ELEMENTS(kernels), "H100");
    g_autoptr(GBytes) svg = chart_render(chart, PICTURE_SVG, NULL);
    g_autofree char *text = g_strndup(g_bytes_get_data(svg, NULL), g_bytes_get_size(svg));
    g_autofree char *data = chart_data(chart);

    assert_contains(data, "1 1390 1350 1208\n2 4 0 1\n");
    browser_open(*state, scratch_file("times.svg", text));
    assert_page(*state, crowded_labels, "");
    /* Three marks in the legend, and one for each prediction and floor that is known. */
    assert_page(*state, "all('g > use').filter((mark) => mark.hasAttribute('transform')).length", "6");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_banks_at_any_number_of_sites),
        cmocka_unit_test(test_every_kind),
        cmocka_unit_test(test_tiles_of_awkward_shapes),
        cmocka_unit_test(test_kernel_times),
        cmocka_unit_test(test_names_stay_text),
    };

    skip_without_browser();
    return cmocka_run_group_tests(tests, browser_start, browser_stop);
}
