/* What signals do to the program. */
#pragma once

#include <signal.h>

/* From now on, a signal that ends banksim first removes its temporary files. */
void catch_signals(void);

/* While a user's program runs, Ctrl-C and its kin end that program, and banksim goes on to report what it
 * did. Returns ProcessOptions.running_pid. While that is 0, signals do as they did before. */
volatile sig_atomic_t *divert_signals(void);
void restore_signals(void);
