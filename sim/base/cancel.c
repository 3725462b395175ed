#include "base/cancel.h"

#include "base/error.h"

static _Thread_local const Cancel *current;

const Cancel *
cancel_current(void)
{
    return current;
}

const Cancel *
cancel_set_current(const Cancel *cancel)
{
    const Cancel *before = current;

    current = cancel;
    return before;
}

gboolean
cancel_check(const Cancel *cancel, GError **error)
{
    return !is_cancelled(cancel) || fail_input(error, "the call was cancelled");
}
