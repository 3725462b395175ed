#include "command/report_table.h"

#include "analysis/callers.h"
#include "analysis/kernel_groups.h"
#include "analysis/notes.h"
#include "command/global_table.h"
#include "command/kernel_table.h"
#include "command/program_notes.h"
#include "command/table.h"
#include "timing/floors.h"
#include "timing/time_report.h"

#include <string.h>

enum {
    SHOWN_SHAPES = 10,
    SHOWN_SITES = 12,
    SHOWN_GLOBAL_LINES = 6,
    SHOWN_NOTES = 8,
    /* In the report of a program: */
    DETAILED_KERNELS = 5,
    BRIEF_SITES = 5,
    BRIEF_NOTES = 3,
};

static double
ratio(uint64_t part, uint64_t whole)
{
    return whole > 0 ? (double) part / whole : 0;
}

Style
conflict_style(const Totals *total, bool complete)
{
    if (total->conflicts == 0)
        return complete ? STYLE_GOOD : STYLE_PLAIN;
    return total->conflicts >= total->wavefronts / 2 ? STYLE_BAD : STYLE_WARNING;
}

static void
print_totals(const Totals *total, bool complete)
{
    const uint64_t crowds_the_line = complete ? 1000000000 : 10000000;

    if (!complete)
        print("  %sincomplete: some traffic is not in these figures, and may have conflicts%s\n",
              style(STYLE_WARNING), style(STYLE_PLAIN));
    print("  %s%s, %s,", complete ? "" : "counted: ", counted(total->requests, "request").text,
          counted(total->wavefronts, "wavefront").text);
    print("%s%s%s%s", total->cycles >= crowds_the_line ? "\n  " : " ", style(conflict_style(total, complete)),
          counted(total->conflicts, "conflict").text, style(STYLE_PLAIN));
    if (total->conflicts > 0)
        print(" (%.0f%%)", 100 * ratio(total->conflicts, total->wavefronts));
    print(", %s\n", counted(total->cycles, "cycle").text);
}

void
print_subtotals(Subtotals subtotals)
{
    for (SubtotalKind kind = 0; kind < N_SUBTOTALS; kind++) {
        const Totals *total = &subtotals.of[kind];

        if (total->requests > 0)
            print("    %s: %s, %s, %s\n", subtotal_name(kind), counted(total->requests, "request").text,
                  counted(total->wavefronts, "wavefront").text, counted(total->conflicts, "conflict").text);
    }
}

/* With a single kind of access, subtotals would only repeat the total. */
static void
print_breakdown(const Totals *total, Subtotals subtotals)
{
    unsigned n_kinds = 0;

    for (SubtotalKind kind = 0; kind < N_SUBTOTALS; kind++)
        n_kinds += subtotals.of[kind].requests > 0;
    if (n_kinds > 1)
        print_subtotals(subtotals);
    if (total->bulk_bytes > 0)
        print("  %s B moved in bulk (TMA), which takes no wavefronts\n", grouped(total->bulk_bytes).text);
}

static void
append_size(GString *text, const char *name, Dim3 size)
{
    if (dim3_volume(size) == 0)
        return;
    g_string_append_printf(text, ", %s %u", name, size.x);
    if (size.y > 1 || size.z > 1)
        g_string_append_printf(text, "x%u", size.y);
    if (size.z > 1)
        g_string_append_printf(text, "x%u", size.z);
}

/* Names what the occupancy counted as zero because it is not known. */
static const char *
unknown_needs(const KernelProfile *kernel)
{
    bool lacks_registers = kernel->launch->registers == 0;

    if (kernel->launch->shared_bytes == 0 && kernel->total.requests > 0)
        return lacks_registers ? "; registers and shared size unknown" : "; the shared size is not known";
    return lacks_registers ? "; registers are not known" : "";
}

static void
print_launch(const KernelProfile *kernel)
{
    const Launch *launch = kernel->launch;
    g_autoptr(GString) shape = g_string_new(NULL);
    Occupancy occupancy;

    if (kernel->n_launches > 1)
        g_string_append_printf(shape, ", %s launches", grouped(kernel->n_launches).text);
    append_size(shape, "grid", launch->grid);
    append_size(shape, "block", launch->block);
    if (launch->registers > 0)
        g_string_append_printf(shape, ", %u registers", launch->registers);
    if (launch->shared_bytes > 0)
        g_string_append_printf(shape, ", %s B shared", grouped(launch->shared_bytes).text);

    unsigned room = REPORT_COLUMNS - MIN(shape->len, 70);
    g_autofree char *short_name = text_columns(launch->name) > room ? kernel_short_name(launch->name) : NULL;
    g_autofree char *name = start_of(short_name != NULL ? short_name : launch->name, room);

    print("\n%s%s%s%s\n", style(STYLE_BOLD), name, style(STYLE_PLAIN), shape->str);
    if (!launch_occupancy(launch, &occupancy) || dim3_volume(launch->grid) == 1)
        return;
    print("  %s per SM (%.0f%% occupancy), limited by %s%s\n", counted(occupancy.blocks_per_sm, "block").text,
          100 * ratio(occupancy.warps, occupancy.max_warps), limit_name(occupancy.limit),
          unknown_needs(kernel));
}

/* The columns that only some kernels need. */
typedef struct {
    bool pc, cycles, spread, basis;
    const GPtrArray *layout_lines; /* NULL for other sources */
    const GPtrArray *arrays;       /* Array */
} Extras;

/* A layout's sites are all in the file that heads the report, at "file:line:column". */
static const char *
line_and_column(const char *at)
{
    const char *last = strrchr(at, ':'), *before = last != NULL ? memrchr(at, ':', last - at) : NULL;

    return before != NULL ? before + 1 : "";
}

/* The name and brackets at a layout's site. */
static char *
access_text(const GPtrArray *lines, const char *at)
{
    char *colon;
    guint64 line = g_ascii_strtoull(line_and_column(at), &colon, 10);

    if (lines == NULL || *colon != ':' || line == 0 || line > lines->len)
        return g_strdup("");
    const char *text = lines->pdata[line - 1];
    guint64 column = g_ascii_strtoull(colon + 1, NULL, 10);

    if (column == 0 || !g_utf8_validate(text, -1, NULL) || column > (guint64) g_utf8_strlen(text, -1))
        return g_strdup("");
    const char *start = g_utf8_offset_to_pointer(text, column - 1), *end = start;

    for (int depth = 0; *end != '\0' && (depth > 0 || strchr(" \t;,=)]+-", *end) == NULL); end++)
        depth += (strchr("([", *end) != NULL) - (strchr(")]", *end) != NULL);
    return g_strndup(start, end - start);
}

/* That of its worst request. */
static const char *
array_name(const SiteProfile *row, const Extras *extras)
{
    bool is_known = row->worst.active != 0 && op_addresses_arrays(&row->site->op);

    for (guint i = 0; is_known && i < extras->arrays->len; i++) {
        const Array *array = extras->arrays->pdata[i];

        if (row->worst.shared[first_lane(row->worst.active)] - array->base_bytes < array->size_bytes)
            return array->name;
    }
    return "";
}

static char *
caller_text(const SiteProfile *row, bool is_layout)
{
    g_auto(GStrv) frames = g_strsplit(row->caller != NULL ? row->caller : "", CALLER_SEPARATOR, -1);

    for (char **frame = frames; is_layout && *frame != NULL; frame++)
        memmove(*frame, line_and_column(*frame), strlen(line_and_column(*frame)) + 1);
    return g_strjoinv(CALLER_SEPARATOR, frames);
}

static GPtrArray *
split_lines(const char *text)
{
    g_autofree char **pieces = g_strsplit(text, "\n", -1);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

    for (char **piece = pieces; *piece != NULL; piece++)
        g_ptr_array_add(lines, *piece);
    return lines;
}

static void
add_each(Table *table, const SiteProfile *row)
{
    const Totals *sample = site_sample(row);

    table_add(table, conflict_style(sample, !row->has_gap), "%.2f / %.3g",
              ratio(sample->wavefronts, sample->requests),
              ratio(sample->wavefronts - sample->conflicts, sample->requests));
}

static void
add_figures(Table *table, const SiteProfile *row, const Profile *profile, const Extras *extras)
{
    const Totals *total = &row->total;

    table_add(table, STYLE_PLAIN, extras->spread ? "%.2f" : "", site_spread(row));
    table_add(table, STYLE_PLAIN, extras->spread ? "%u" : "", row->most_wavefronts);
    table_add(table, conflict_style(total, !row->has_gap), "%s", grouped(total->conflicts).text);
    table_add(table, STYLE_PLAIN, "%s", row->time_lost_us > 0 ? microseconds(row->time_lost_us).text : "");
    table_add(table, STYLE_PLAIN, "%.0f%%", 100 * ratio(total->conflicts, profile->total.conflicts));
    table_add(table, STYLE_PLAIN, "%.0f B", ratio(total->bytes_used, total->wavefronts));
}

static void
add_site_row(Table *table, const SiteProfile *row, const Profile *profile, const Extras *extras)
{
    const Site *site = row->site;
    g_autofree char *access = access_text(extras->layout_lines, site->at);
    g_autofree char *caller = caller_text(row, extras->layout_lines != NULL);

    table_add(table, STYLE_PLAIN, "%s", *access != '\0' ? line_and_column(site->at) : site->at);
    table_add(table, STYLE_PLAIN, "%s", access);
    table_add(table, STYLE_PLAIN, "%s", array_name(row, extras));
    table_add(table, STYLE_PLAIN, "%s", caller);
    table_add(table, STYLE_PLAIN, extras->pc && site->pc != NO_PC ? "0x%" G_GINT64_MODIFIER "x" : "",
              site->pc);
    table_add(table, STYLE_PLAIN, "%s", site->op.mnemonic);
    table_add(table, STYLE_PLAIN, "%s", site_has_only_examples(row) ? "?" : grouped(row->n_executed).text);
    if (site_sample(row)->requests > 0)
        add_each(table, row);
    else
        table_add(table, STYLE_DIM, "-");
    if (row->total.requests > 0)
        add_figures(table, row, profile, extras);
    for (int i = 0; row->total.requests == 0 && i < 6; i++)
        table_add(table, STYLE_DIM, "%s", "");
    table_add(table, STYLE_PLAIN, "%s", extras->cycles ? grouped(row->total.cycles).text : "");
    table_add(table, STYLE_PLAIN, "%s", row->total.bulk_bytes > 0 ? grouped(row->total.bulk_bytes).text : "");
    table_add(table, row->basis >= BASIS_ESTIMATE ? STYLE_WARNING : STYLE_PLAIN, "%s",
              extras->basis ? basis_name(row->basis) : "");
}

/* mbarriers are many and cannot have conflicts, and a capture has no figure for TMA's sites. A brief table
 * has only sites with conflicts. */
static GPtrArray *
choose_rows(const GPtrArray *rows, const ReportOptions *options, bool brief)
{
    GPtrArray *shown = g_ptr_array_new();

    for (guint i = 0; i < rows->len; i++) {
        SiteProfile *row = rows->pdata[i];
        bool is_routine =
            row->site->op.kind == OP_MBARRIER || (op_is_bulk(&row->site->op) && row->n_executed == 0);
        bool is_wanted = brief ? row->total.conflicts > 0 && shown->len < BRIEF_SITES
                               : !is_routine && shown->len < SHOWN_SITES;

        if (is_wanted || options->show_all)
            g_ptr_array_add(shown, row);
    }
    return shown;
}

static void
print_sites(const KernelProfile *kernel, const Profile *profile, const ReportOptions *options, bool brief)
{
    static const char *const headings[] = {
        "<site",    "?<access",     "?<array",  "<called from", "pc",        "<instruction",
        "requests", "each / ideal", "spread",   "worst",        "conflicts", "time lost",
        "??share",  "???used",      "??cycles", "?bulk B",      "<basis",    NULL
    };
    g_autoptr(Table) table = table_new(headings);
    g_autoptr(GPtrArray) layout_lines =
        options->layout_text != NULL ? split_lines(options->layout_text) : NULL;
    g_autoptr(GPtrArray) rows = kernel_rows(kernel);
    g_autoptr(GPtrArray) shown = choose_rows(rows, options, brief);
    guint n_shown = shown->len;
    uint64_t hidden_conflicts = kernel->total.conflicts;
    Extras extras = { .pc = options->by_pc, .layout_lines = layout_lines, .arrays = kernel->arrays };

    for (guint i = 0; i < n_shown; i++) {
        const SiteProfile *row = shown->pdata[i];

        extras.cycles |= row->total.requests > 0 && row->total.cycles != row->total.wavefronts;
        extras.spread |= row->random;
        extras.basis |= row->basis != BASIS_MEASURED;
    }
    for (guint i = 0; i < n_shown; i++) {
        const SiteProfile *row = shown->pdata[i];

        add_site_row(table, row, profile, &extras);
        hidden_conflicts -= row->total.conflicts;
    }
    if (n_shown > 0)
        table_print(table, 2);
    if (n_shown < rows->len && (!brief || hidden_conflicts > 0))
        print("  and %s with %s (--all lists them)\n", counted(rows->len - n_shown, "more site").text,
              counted(hidden_conflicts, "conflict").text);
}

/* A second floor close to the largest is marked too, since the two kinds of work then slow each other. */
static const char *
binding_mark(const Floors *floors, Floor floor)
{
    if (floor == floors->largest)
        return "  <- the largest: binds first";
    return floors->cycles[floor] > 0.9 * floors->cycles[floors->largest] ? "  <- nearly as large" : "";
}

/* A predicted time tells better than the floors what binds, and what a fix gains. */
static void
print_floors(const KernelProfile *kernel, const Gpu *gpu, bool has_time)
{
    Floors floors;

    if (!kernel_floors(kernel, gpu, &floors))
        return;
    for (Floor floor = 0; floor < N_FLOORS; floor++) {
        if (!floor_is_known(&floors, floor))
            continue;
        print("  %s floor on the %s: %s, %s", floor == FLOOR_SHARED ? "shared-memory" : floor_name(floor),
              gpu->name, counted(floors.cycles[floor], "cycle").text,
              microseconds(cycles_to_microseconds(gpu, floors.cycles[floor])).text);
        if (floor == FLOOR_ARITHMETIC && floors.cycles[floor] > 0)
            print(" (%s)", pipe_name(floors.busiest_pipe));
        print_line(!has_time && floors_tell_what_binds(&floors) ? binding_mark(&floors, floor) : "");
    }
    if (has_time)
        return;
    if (floors.leaves_work_out)
        print("  These floors leave out %s, so they do not tell what binds.\n",
              kernel_is_complete(kernel) ? "tensor instructions of unknown rate" : "what was not counted");
    g_autofree char *verdict = floors_verdict(kernel, &floors, gpu);

    if (verdict != NULL)
        print_wrapped(2, verdict);
}

static void
print_labelled(const char *label, const char *text)
{
    g_autofree char *line = g_strconcat(label, ": ", text, NULL);

    print_wrapped(2, line);
}

static void
print_time(const KernelProfile *kernel, const TimePrediction *time, const Gpu *gpu)
{
    if (time->why_unknown != NULL) {
        print_labelled("no time is predicted", time->why_unknown);
        return;
    }

    g_autofree char *estimate = describe_time(&time->as_is), *gain = describe_gain(kernel, time);

    print("  %sestimated time on the %s: %s%s\n", style(STYLE_BOLD), gpu->name, estimate, style(STYLE_PLAIN));
    if (gain != NULL)
        print_wrapped(2, gain);
    if (time->assumption != NULL)
        print_labelled("note", time->assumption);
}

static void
print_note(const ProfileNote *note)
{
    const char *label = note->kind == NOTE_UNKNOWN    ? "not known"
                        : note_leaves_gap(note->kind) ? "not counted"
                                                      : "note";
    g_autofree char *text = describe_note(NULL, note);

    print("%s", style(note_leaves_gap(note->kind) ? STYLE_WARNING : STYLE_PLAIN));
    print_labelled(label, text);
    print("%s", style(STYLE_PLAIN));
}

static int
compare_gaps_first(gconstpointer a, gconstpointer b)
{
    return note_leaves_gap((*(ProfileNote *const *) b)->kind) -
           note_leaves_gap((*(ProfileNote *const *) a)->kind);
}

static void
print_notes(const KernelProfile *kernel, guint most_shown)
{
    g_autoptr(GPtrArray) notes = join_notes(kernel, true);

    if (kernel->launch->sampled)
        print_wrapped(2, "note: only a sample of the blocks was run, so these figures are estimates");
    g_ptr_array_sort(notes, compare_gaps_first);
    for (guint i = 0; i < MIN(notes->len, most_shown); i++)
        print_note(notes->pdata[i]);
    if (notes->len > most_shown)
        print("  and %s (--all lists them)\n", counted(notes->len - most_shown, "more note").text);
}

/* The part of a report that goes kernel by kernel. */
typedef struct {
    const Profile *profile;
    const ReportOptions *options;
    guint n_shapes;    /* of all kernels */
    GHashTable *shown; /* the KernelProfiles printed so far */
} Details;

static void
print_kernel(Details *details, const KernelProfile *kernel, bool brief)
{
    const ReportOptions *options = details->options;

    g_hash_table_add(details->shown, (void *) kernel);
    print_launch(kernel);
    if (details->n_shapes > 1)
        print_totals(&kernel->total, kernel_is_complete(kernel));
    if (details->n_shapes > 1 && !brief)
        print_breakdown(&kernel->total, kernel_subtotals(kernel));
    print_sites(kernel, details->profile, options, brief);
    if (options->gpu != NULL) {
        global_table_print(kernel, options->show_all ? G_MAXUINT : SHOWN_GLOBAL_LINES, brief);
        print_floors(kernel, options->gpu, known_time(options->times, kernel) != NULL);
        if (options->times != NULL)
            print_time(kernel, g_hash_table_lookup(options->times, kernel), options->gpu);
    }
    print_notes(kernel, options->show_all ? G_MAXUINT : brief ? BRIEF_NOTES : SHOWN_NOTES);
}

static void
print_in_full(Details *details, const GPtrArray *groups)
{
    guint n_shown = 0;

    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *shapes = ((const KernelGroup *) groups->pdata[i])->shapes;

        for (guint k = 0; k < shapes->len && (details->options->show_all || n_shown < SHOWN_SHAPES);
             k++, n_shown++)
            print_kernel(details, shapes->pdata[k], false);
    }
    if (n_shown < details->n_shapes)
        print("\nand %s of launch (--all lists them)\n",
              counted(details->n_shapes - n_shown, "more shape").text);
}

static const KernelProfile *
first_incomplete_shape(const KernelGroup *group)
{
    for (guint i = 0; i < group->shapes->len; i++) {
        if (!kernel_is_complete(group->shapes->pdata[i]))
            return group->shapes->pdata[i];
    }
    return NULL;
}

/* Shows one shape of each kernel that has at least 1% of the conflicts, or of the time that the first
 * loses, and of each that is incomplete. */
static void
print_what_needs_work(Details *details, const GPtrArray *groups)
{
    guint n_incomplete = 0;

    for (guint i = 0; i < groups->len; i++) {
        const KernelGroup *group = groups->pdata[i], *first = groups->pdata[0];
        bool is_costly = group->total.conflicts > 0 && i < DETAILED_KERNELS &&
                         (i == 0 || group->time_lost_us > first->time_lost_us / 100 ||
                          ratio(group->total.conflicts, details->profile->total.conflicts) >= 0.01);
        const KernelProfile *costliest = is_costly ? group->shapes->pdata[0] : NULL;
        const KernelProfile *incomplete = first_incomplete_shape(group);

        if (costliest != NULL)
            print_kernel(details, costliest, true);
        if (incomplete != NULL && incomplete != costliest && n_incomplete++ < DETAILED_KERNELS)
            print_kernel(details, incomplete, true);
    }
    print_line("\n--kernel takes a name or number and shows that kernel in full; --all shows every one.");
}

static void
print_time_error(const Profile *profile, const ReportOptions *options)
{
    bool has_time = false;

    for (guint i = 0; i < profile->kernels->len; i++)
        has_time |= known_time(options->times, profile->kernels->pdata[i]) != NULL;
    if (!has_time)
        return;

    g_autofree char *text = describe_time_error(options->gpu);

    print("\n");
    print_wrapped(0, text);
}

void
report_print_table(const Profile *profile, const ReportOptions *options)
{
    g_autofree char *name = g_strchomp(fitted(options->source_name, REPORT_COLUMNS - 12));
    g_autoptr(GPtrArray) groups = kernel_groups(profile);
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    Details details = { .profile = profile, .options = options, .shown = shown };

    for (guint i = 0; i < groups->len; i++)
        details.n_shapes += ((const KernelGroup *) groups->pdata[i])->shapes->len;
    print("%s%s%s on %s\n", style(STYLE_BOLD), name, style(STYLE_PLAIN), profile->arch->name);
    print_totals(&profile->total, profile->complete);
    print_breakdown(&profile->total, profile_subtotals(profile));
    if (groups->len > 1)
        kernel_table_print(profile, groups, options);
    if (groups->len > 1 && !options->show_all && !options->is_filtered)
        print_what_needs_work(&details, groups);
    else
        print_in_full(&details, groups);
    program_notes_print(profile, shown, options->show_all);
    print_time_error(profile, options);
    if (profile->total.requests > 0)
        print(
            "\n%seach / ideal: mean wavefronts per request; share: of all conflicts; used: of a wavefront's "
            "128 B%s\n",
            style(STYLE_DIM), style(STYLE_PLAIN));
    if (profile_is_conflict_free(profile))
        print("%sIf Nsight Compute shows conflicts here, `banksim explain` says why and which metric to "
              "read.%s\n",
              style(STYLE_DIM), style(STYLE_PLAIN));
}
