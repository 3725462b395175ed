/* What fixing needs of layout sources alone. */
#pragma once

#include "analysis/fix/replay.h"
#include "api/fix.h"

/* Whether the layout, with the fix's new shape in its declaration, touches just the elements that it did.
 * It does not if it reaches the array through a pointer or a row length of its own. */
bool layout_follows_shape(Source *source, const Launch *launch, Move move);

/* Profiles of the layout under other seeds than its own, an even number of them. */
GPtrArray *layout_draw_again(Source *source);
