/* Another way to hand a block's work to its threads, for judging whether it would pay. */
#pragma once

/* The block's threads are taken as a table with `columns` threads in a row. Consecutive threads then do the
 * work of one column in place of one row. Returns the thread whose work `thread` does. With 0 columns, each
 * does its own. */
static inline unsigned
thread_in_column_order(unsigned thread, unsigned n_threads, unsigned columns)
{
    if (columns == 0 || thread >= n_threads)
        return thread;

    unsigned rows = n_threads / columns;

    return thread % rows * columns + thread / rows;
}
