/* Weak stand-ins for entry points that are declared and not yet written. */
#include <stdio.h>
#include <stdlib.h>

#define PENDING(name)                                                                                        \
    void name(void);                                                                                         \
    __attribute__((weak)) void name(void)                                                                    \
    {                                                                                                        \
        fputs(#name " is not written yet\n", stderr);                                                        \
        exit(2);                                                                                             \
    }

PENDING(layout_read)
PENDING(compiled_kernel_open)
PENDING(compiled_kernel_read)
PENDING(compiled_kernel_free)
PENDING(compiled_kernel_listing)
PENDING(accelsim_read)
PENDING(command_explain)
PENDING(command_fix)
PENDING(command_plot)
PENDING(command_validate)
PENDING(command_capture)
PENDING(command_doctor)

_Bool accelsim_recognise(void);
__attribute__((weak)) _Bool
accelsim_recognise(void)
{
    return 0;
}
