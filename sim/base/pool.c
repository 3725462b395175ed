#include "base/pool.h"

#include "base/cancel.h"

#include <locale.h>

struct Pool {
    GFunc run;
    void *data;
    const Cancel *cancel;
    locale_t locale; /* that of the call, which need not be the process's */
    unsigned max_threads;
    GPtrArray *threads;
    GAsyncQueue *tasks; /* the pool itself tells a thread to end */
};

static void *
take_tasks(void *data)
{
    Pool *pool = data;

    cancel_set_current(pool->cancel);
    uselocale(pool->locale);
    for (void *task; (task = g_async_queue_pop(pool->tasks)) != pool;)
        pool->run(task, pool->data);
    return NULL;
}

Pool *
pool_new(GFunc run, void *data, unsigned max_threads)
{
    const Pool pool = {
        run, data, cancel_current(), uselocale(NULL), max_threads, g_ptr_array_new(), g_async_queue_new()
    };

    return g_memdup2(&pool, sizeof pool);
}

void
pool_push(Pool *pool, void *task)
{
    bool needs_thread = g_async_queue_length(pool->tasks) >= 0 && pool->threads->len < pool->max_threads;
    GThread *thread = needs_thread ? g_thread_try_new("pool", take_tasks, pool, NULL) : NULL;

    if (thread != NULL)
        g_ptr_array_add(pool->threads, thread);
    if (pool->threads->len > 0)
        g_async_queue_push(pool->tasks, task);
    else
        pool->run(task, pool->data);
}

void
pool_free(Pool *pool)
{
    for (guint i = 0; i < pool->threads->len; i++)
        g_async_queue_push(pool->tasks, pool);
    for (guint i = 0; i < pool->threads->len; i++)
        g_thread_join(pool->threads->pdata[i]);
    g_ptr_array_unref(pool->threads);
    g_async_queue_unref(pool->tasks);
    g_free(pool);
}
