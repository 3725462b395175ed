/* Gets cubins out of a source with NVIDIA's tools. */
#pragma once

#include "base/scratch.h"
#include "sass/compiled.h"

/* The paths of the source's cubins, which are the source itself or lie in `scratch`. A binary with code for
 * several architectures gives those of the one asked for, else of the default, else of the newest. */
GPtrArray *toolchain_cubins(const CompiledOptions *options, const Scratch *scratch, GError **error);

/* Compiles a .cu source again, with the template instance that the options name. Returns the cubin's path. */
char *toolchain_instantiate(const CompiledOptions *options, const Scratch *scratch, GError **error);

/* Refuses any of these "NAME=INTEGER" that a .cu source does not use, or defines for itself. */
gboolean toolchain_check_macros(const CompiledOptions *options, char **defines, GError **error);

/* Whether compiling a .cu source reads a file, under any name. */
bool toolchain_reads(const CompiledOptions *options, const char *path);

/* The words with which nvcc preprocesses device code, but for the options' own folders and macros. */
char **toolchain_preprocessor_command(const CompiledOptions *options, GError **error);

/* Links a relocatable cubin, as -rdc=true leaves it, and returns the new one's path. */
char *toolchain_link(const Cubin *cubin, const Scratch *scratch, GError **error);

/* Compiles and links a .cu source into a program, and returns its path. `library` stands in for the driver's.
 */
char *toolchain_program(const CompiledOptions *options, const char *library, const GPtrArray *link_flags,
                        const Scratch *scratch, GError **error);
