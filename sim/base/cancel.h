/* Ending a call of the library early, at the request of another thread or of a signal handler. Work that can
 * take long checks for that, and fails. Whatever the call then returns is thrown away. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    gint is_requested;
} Cancel;

enum {
    CANCEL_POLL_MS = 50, /* how long a wait may last between two checks */
};

/* That of this thread's call; NULL if it cannot be cancelled. Work that goes to other threads takes it along.
 */
const Cancel *cancel_current(void);
/* Returns the one before. */
const Cancel *cancel_set_current(const Cancel *cancel);

static inline bool
is_cancelled(const Cancel *cancel)
{
    return cancel != NULL && g_atomic_int_get(&cancel->is_requested);
}

/* False, with an error, once it is cancelled. */
gboolean cancel_check(const Cancel *cancel, GError **error);
