#include "command/program_notes.h"

#include "analysis/kernel_groups.h"
#include "command/kernel_table.h"
#include "command/terminal.h"

enum {
    SHOWN_NOTES = 8,
    NAME_COLUMNS = 40,
};

typedef struct {
    const ProfileNote *note;
    const KernelProfile *first;
    bool has_others; /* kernels of other names have it too */
} SharedNote;

static void
add_notes(GPtrArray *notes, GHashTable *by_text, const KernelProfile *kernel)
{
    for (guint i = 0; i < kernel->notes->len; i++) {
        const ProfileNote *note = kernel->notes->pdata[i];
        SharedNote *shared = g_hash_table_lookup(by_text, note->text);

        if (note->kind != NOTE_REMARK && !kernel_stands_for_program(kernel))
            continue;
        if (shared == NULL) {
            shared = g_memdup2(&(SharedNote){ note, kernel }, sizeof *shared);
            g_hash_table_insert(by_text, note->text, shared);
            g_ptr_array_add(notes, shared);
        }
        shared->has_others |= !g_str_equal(kernel->launch->name, shared->first->launch->name);
    }
}

static void
print_note(const SharedNote *shared)
{
    bool is_gap = note_leaves_gap(shared->note->kind);
    g_autoptr(GString) line = g_string_new(is_gap ? "not counted: " : "note: ");

    if (!kernel_stands_for_program(shared->first)) {
        g_autofree char *name = kernel_short_name(shared->first->launch->name);
        g_autofree char *shown = start_of(name, NAME_COLUMNS);

        g_string_append_printf(line, "%s%s: ", shown, shared->has_others ? " and others" : "");
    }
    g_string_append(line, shared->note->text);
    print_wrapped_in(is_gap ? STYLE_WARNING : STYLE_PLAIN, 0, line->str);
}

void
program_notes_print(const Profile *profile, GHashTable *detailed, bool show_all)
{
    g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

    for (int of_program = 1; of_program >= 0; of_program--) {
        for (guint i = 0; i < profile->kernels->len; i++) {
            const KernelProfile *kernel = profile->kernels->pdata[i];

            if (kernel_stands_for_program(kernel) == of_program && !g_hash_table_contains(detailed, kernel))
                add_notes(notes, by_text, kernel);
        }
    }
    guint n_shown = show_all ? notes->len : MIN(notes->len, SHOWN_NOTES);

    if (notes->len > 0)
        print("\n");
    for (guint i = 0; i < n_shown; i++)
        print_note(notes->pdata[i]);
    if (n_shown < notes->len)
        print("and %s (--all lists them)\n", counted(notes->len - n_shown, "more note").text);
}
