/* One HTML file with its style, script and data. Every bank, wavefront and conflict on it is computed here:
 * the script only draws them. */
#pragma once

#include "fix/fix.h"
#include "model/gpu.h"
#include "plots/plot_data.h"

typedef struct Page Page;

/* All that a page is given must outlive it. `layout_text` is NULL unless the source is a layout, and `gpu`
 * unless one was named. */
Page *page_new(const PlotData *plot, const char *layout_text, const Gpu *gpu);
void page_free(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

/* Where regions overlap, the first one added counts. A kernel that is given none shows those of its profile.
 * `fix` and `remainder` may be NULL. */
void page_add_region(Page *page, const KernelProfile *kernel, const Region *region, const Fix *fix,
                     const char *remainder);
/* The kernel as replayed with its fixes, by pc. */
void page_add_replay(Page *page, const KernelProfile *kernel, const KernelProfile *after);

char *page_html(Page *page);
