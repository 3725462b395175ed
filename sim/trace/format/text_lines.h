/* The lines of a text trace for every record but the requests with lanes. Both writers use them. */
#pragma once

#include "trace/records.h"

/* Starts with an arch line when the launch's differs from `*written_arch`, which it updates. */
void append_launch_line(GString *text, const Launch *launch, const Arch **written_arch);
/* What is known only when the launch ends: its blocks' cycles and its instructions. */
void append_launch_totals(GString *text, const Launch *launch);
void append_array_line(GString *text, const Array *array);
void append_tile_line(GString *text, const Site *site, bool with_frames, const TileRequest *request);
void append_note_line(GString *text, const Note *note);

/* The mnemonic and the fields that name the site. */
void append_site(GString *text, const Site *site, bool with_frames);
/* The fields that any request has: how often it repeats, and what a GPU measured. */
void append_repeats(GString *text, uint64_t count, const Measurement *measured);
/* `access` is as in stream_add_global(). */
void append_global_line(GString *text, const GlobalAccess *access);

/* Without a pc, as in a layout, only the inline chain tells the calls of one helper apart. So every line of
 * such a site must have it. */
static inline bool
site_needs_frames(const Site *site)
{
    return site->pc == NO_PC && site->frames != NULL;
}
