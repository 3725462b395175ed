/* The table that heads the report of a program: one row for each kernel. */
#pragma once

#include "command/report_table.h"

/* `ranked` comes from kernel_groups(). */
void kernel_table_print(const Profile *profile, const GPtrArray *ranked, const ReportOptions *options);

/* "void at::native::sort<at::Half, 2>(float*)" becomes "sort<Half, 2>". */
char *kernel_short_name(const char *symbol);
