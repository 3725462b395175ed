/* Where banksim's own files lie, and those of the Python packages that pip installed beside it. */
#pragma once

/* The folder of the program, or of the library if this code runs in that. */
char *own_folder(void);

/* A program or a library that came with our wheel or with one that it depends on. NULL if there is none, or
 * if banksim was not installed from a wheel. */
char *wheel_find(const char *file_name);

/* dlopen() of the wheel's copy, else of the system's. */
void *library_open(const char *soname);
