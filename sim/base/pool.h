/* Threads that take tasks in order. GThreadPool would do, but it shares idle threads among its pools, and in
 * a forked process, such as a worker of Python's multiprocessing, it waits for those for ever. */
#pragma once

#include <glib.h>

typedef struct Pool Pool;

/* Each task calls `run(task, data)`, and is cancelled with this thread's call. */
Pool *pool_new(GFunc run, void *data, unsigned max_threads);
/* Not safe across threads. `task` is not NULL. */
void pool_push(Pool *pool, void *task);
/* Waits for all tasks. */
void pool_free(Pool *pool);
