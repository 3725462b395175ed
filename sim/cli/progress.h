/* The progress bar. */
#pragma once

#include <stdbool.h>

/* Whether it can show colour and redraw a line. */
bool is_capable_terminal(int fd);

/* A ProgressFunc: draws a bar on standard error, if that is a terminal, once the work has taken a while. */
void progress_show(double fraction, void *data);
void progress_clear(void);
