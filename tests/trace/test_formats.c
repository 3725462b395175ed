#include "source/source.h"
#include "support/random_requests.h"
#include "support/support.h"
#include "trace/batch.h"
#include "trace/format/formats.h"
#include "trace/format/text_code.h"
#include "trace/format/text_lanes.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *text, *binary;
} stored[] = {
    { "tests/trace/formats/v1.trace", "tests/trace/formats/v1.bst" },
    { "tests/trace/formats/v1-tiles.trace", "tests/trace/formats/v1-tiles.bst" },
    { "tests/trace/formats/v2.trace", "tests/trace/formats/v2.bst" },
};

static int
compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *) a, *(char *const *) b);
}

/* Requests are a multiset, so conversion may reorder them. */
static char *
sorted_lines(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    qsort(lines, g_strv_length(lines), sizeof *lines, compare_lines);
    return g_strjoinv("\n", lines);
}

static void
assert_holds_every_record(const char *path, const char *text_path)
{
    g_autofree char *original = read_file(text_path, NULL);
    g_autofree char *expected = sorted_lines(original);
    g_autoptr(Run) run = banksim("trace", path, "-o", "-");
    g_autofree char *got = sorted_lines(run->out);

    assert_status(run, 0);
    assert_string_equal(got, expected);
}

static void
test_stored_versions_open_whole(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stored); i++) {
        assert_holds_every_record(stored[i].text, stored[i].text);
        assert_holds_every_record(stored[i].binary, stored[i].text);
    }
}

static void
test_conversion_loses_nothing(G_GNUC_UNUSED void **state)
{
    const char *binary = scratch_path("copy.bst");

    for (size_t i = 0; i < G_N_ELEMENTS(stored); i++) {
        g_autoptr(Run) convert = banksim("trace", stored[i].text, "-o", binary);
        g_autoptr(Run) in_place = banksim("trace", binary, "-o", binary);

        assert_status(convert, 0);
        assert_status(in_place, 0);
        assert_holds_every_record(binary, stored[i].text);
    }
}

static GError *
read_binary(const char *bytes, size_t size)
{
    g_autoptr(Input) input = input_new_for_bytes("t.bst", bytes, size);
    g_autoptr(Profiler) profiler = profiler_new(NULL);
    g_autoptr(Stream) stream = stream_new(profiler_sink(profiler), NULL);
    GError *error = NULL;

    binary_trace_read(input, stream, &error);
    return error;
}

static void
test_every_cut_and_flipped_byte_is_noticed(G_GNUC_UNUSED void **state)
{
    size_t size;
    g_autofree char *bytes = read_file("tests/trace/formats/v1.bst", &size);

    assert_null(read_binary(bytes, size));
    for (size_t i = 0; i < size; i++) {
        g_autoptr(GError) cut = read_binary(bytes, i);

        bytes[i] ^= 1 << i % 8;
        g_autoptr(GError) flipped = read_binary(bytes, size);

        bytes[i] ^= 1 << i % 8;
        if (cut == NULL || strstr(cut->message, "cut short") == NULL || flipped == NULL)
            fail_msg("byte %zu: %s", i, cut != NULL ? cut->message : "a cut went unnoticed");
    }
}

/* Long runs of one instruction, which the reader shares among threads, and then a mixture. */
static const char *
write_random_trace(const char *name, TraceFormat format)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "w");
    g_autoptr(TraceWriter) writer = trace_writer_new(format, file);
    g_autoptr(Stream) stream = stream_new(&writer->sink, NULL);
    g_autoptr(GPtrArray) sites = g_ptr_array_new();

    for (const char *const *mnemonic = every_mnemonic; *mnemonic != NULL; mnemonic++) {
        for (uint64_t pc = 0; pc < 32; pc += 16)
            g_ptr_array_add(sites, (void *) stream_add_site(
                                       stream, &(Site){ .op = op_named(*mnemonic), .pc = pc }, NULL));
    }
    for (int i = 0; i < 9 * BATCH_REQUESTS; i++) {
        bool mixed = i > 5 * BATCH_REQUESTS;
        const Site *site = sites->pdata[mixed ? g_rand_int_range(random, 0, sites->len) : 4];
        Request request = { random_lanes(random, &site->op, !mixed),
                            mixed ? g_rand_int_range(random, 1, 4) : 1 };

        assert_true(stream_add_request(stream, site, &request, NULL));
    }
    assert_true(stream_finish(stream, NULL) && writer->finish(writer, NULL));
    fclose(file);
    return path;
}

static Profile *
profile_file(const char *path, size_t max_distinct)
{
    g_autoptr(Source) source = source_open(&(SourceOptions){ .path = path }, NULL);

    return source_profile(source, &(ProfileOptions){ .max_distinct = max_distinct }, NULL);
}

static void
assert_same_sites(const Profile *fast, const Profile *plain)
{
    const GPtrArray *fast_sites = ((KernelProfile *) fast->kernels->pdata[0])->sites;
    const GPtrArray *plain_sites = ((KernelProfile *) plain->kernels->pdata[0])->sites;

    assert_int_equal(fast_sites->len, plain_sites->len);
    for (guint i = 0; i < fast_sites->len; i++) {
        const SiteProfile *a = fast_sites->pdata[i], *b = plain_sites->pdata[i];

        assert_memory_equal(&a->total, &b->total, sizeof a->total);
        assert_true(a->wavefronts_squared == b->wavefronts_squared &&
                    a->most_wavefronts == b->most_wavefronts);
        assert_int_equal(a->basis, b->basis);
    }
}

static void
test_batches_and_threads_against_single_requests(G_GNUC_UNUSED void **state)
{
    const char *text = write_random_trace("random.trace", TRACE_TEXT);
    const char *binary = write_random_trace("random.bst", TRACE_BINARY);
    g_autoptr(Profile) plain = profile_file(text, 1000);
    g_autoptr(Profile) batched = profile_file(text, 0);
    g_autoptr(Profile) threaded = profile_file(binary, 0);
    g_autoptr(Profile) unpacked = profile_file(binary, 1000);
    g_autoptr(Run) piped = run_program(
        STRINGS("sh", "-c", "cat \"$1\" | \"$0\" predict - --json", banksim_path(), binary), NULL, NULL);
    g_autoptr(JsonNode) report = parse_json(piped->out);

    assert_same_sites(batched, plain);
    assert_same_sites(threaded, plain);
    assert_same_sites(unpacked, plain);
    assert_int_equal(json_int_at(report, "total.wavefronts"), plain->total.wavefronts);

    const SiteProfile *busiest = ((KernelProfile *) plain->kernels->pdata[0])->sites->pdata[0];

    assert_true(busiest->distinct_is_sample);
    assert_in_range(busiest->distinct->len, 1, 1000);
}

static void
test_fast_lane_parser_against_the_plain_one(G_GNUC_UNUSED void **state)
{
    static const char *const odd_words[] = {
        "-",   "-4",   "0x1F", "007",  "1234567",     "12345678",   "99999999999", "1e3",
        "4:8", "n=2",  "#",    "--",   "4\xC2\xA0",   "9/",         ":",           "",
        "0x",  "0X1f", "0xg",  "0x1G", "0x00000000F", "0xFFFFFFFF", "0x123456789", "0x1-"
    };
    static const char *const formats[] = { "%u", "%u", "%u", "%u", "0x%x", "0x%X", "0x%08x" };
    static const char *const separators[] = { ",", "\t", ", ", "  " };
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    unsigned n_accepted = 0;

    for (int round = 0; round < 20000; round++) {
        Op op = op_named(round % 4 == 0 ? "LDSM.16.M88.2" : "LDS.U8");
        char buffer[1024] = "LDS n=1234567", *line = buffer + sizeof "LDS n=1234567", *end = line;
        Lanes fast = { 0 }, plain = { 0 };
        g_autoptr(GError) fast_error = NULL, plain_error = NULL;

        for (int lane = round % 11 == 0 ? g_rand_int_range(random, -2, 3) : 0; lane < WARP_LANES; lane++) {
            if (g_rand_int_range(random, 0, 64) == 0)
                end = g_stpcpy(end, odd_words[g_rand_int_range(random, 0, G_N_ELEMENTS(odd_words))]);
            else if (round % 5 == 0 && g_rand_boolean(random))
                *end++ = '-';
            else
                end += g_snprintf(end, 12, formats[round % G_N_ELEMENTS(formats)],
                                  g_rand_int(random) >> g_rand_int_range(random, 8, 32));
            if (lane < WARP_LANES - 1 || g_rand_boolean(random))
                end = g_stpcpy(end, round % 3 == 0 ? separators[g_rand_int_range(random, 0, 4)] : " ");
        }
        lanes_parse(line, &op, &fast, &fast_error);
        lanes_parse_plainly(line, &op, &plain, &plain_error);
        assert_string_equal(fast_error != NULL ? fast_error->message : "",
                            plain_error != NULL ? plain_error->message : "");
        if (plain_error != NULL)
            continue;
        assert_int_equal(fast.active, plain.active);
        assert_memory_equal(fast.shared, plain.shared, op.n_lanes * sizeof *fast.shared);
        n_accepted++;
    }
    assert_true(n_accepted > 5000);
}

static gssize
read_one_byte(void *data, void *buffer, G_GNUC_UNUSED size_t size, G_GNUC_UNUSED GError **error)
{
    const char **next = data;

    if (**next == '\0')
        return 0;
    *(char *) buffer = *(*next)++;
    return 1;
}

static void
test_line_endings_split_across_reads(G_GNUC_UNUSED void **state)
{
    const char *next = BYTE_ORDER_MARK "one\r\n\r\ntwo\rthree\n\nfour";
    g_autoptr(Input) input = input_new("drip", read_one_byte, &next, NULL);
    g_autofree char *text = input_read_text(input, NULL);

    assert_string_equal(text, "one\n\ntwo\nthree\n\nfour\n");
    assert_int_equal(input_line_number(input), 6);
}

/* Returns how many cubins of that many pieces a reader takes before it refuses one. */
static unsigned
count_cubins_read(size_t piece_bytes, unsigned n_pieces)
{
    g_autofree guchar *zeros = g_malloc0(piece_bytes);
    g_autofree char *piece = g_base64_encode(zeros, piece_bytes);
    g_autoptr(GError) error = NULL;
    CodeReader *reader = code_reader_new();
    unsigned n = 0;

    for (; n < 20000; n++) {
        g_auto(LaunchCode) code = { 0 };
        char line[] = "k";

        for (unsigned i = 0; i < n_pieces && error == NULL; i++)
            read_cubin_line(reader, piece, &error);
        if (error != NULL)
            break;
        assert_true(read_code_line(reader, line, &code, NULL));
    }
    code_reader_free(reader);
    assert_contains(error != NULL ? error->message : "", "limit");
    return n;
}

static void
test_the_cubins_of_a_trace_are_limited(G_GNUC_UNUSED void **state)
{
    g_autoptr(GPtrArray) written = g_ptr_array_new_with_free_func((GDestroyNotify) g_bytes_unref);
    g_auto(LaunchCode) code = { g_bytes_new("x", 1), g_strdup("k"), g_bytes_new(NULL, 0) };
    g_autoptr(GString) text = g_string_new(NULL);

    assert_int_equal(count_cubins_read(1, 1), 16384);
    assert_int_equal(count_cubins_read(1 << 20, 17), 0);
    assert_int_equal(count_cubins_read(1 << 20, 16), 8);

    g_ptr_array_add(written, g_bytes_new_take(g_malloc0(128 << 20), 128 << 20));
    append_code_lines(text, &code, written);
    assert_string_equal(text->str, "");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_cubins_of_a_trace_are_limited),
        cmocka_unit_test(test_stored_versions_open_whole),
        cmocka_unit_test(test_conversion_loses_nothing),
        cmocka_unit_test(test_every_cut_and_flipped_byte_is_noticed),
        cmocka_unit_test(test_batches_and_threads_against_single_requests),
        cmocka_unit_test(test_fast_lane_parser_against_the_plain_one),
        cmocka_unit_test(test_line_endings_split_across_reads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
