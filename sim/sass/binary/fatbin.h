/* Takes the GPU code out of a program, a library or an object file, with cuobjdump. */
#pragma once

#include "base/scratch.h"
#include "sass/compiled.h"

/* Adds the paths of the binary's cubins or PTX files for the best architecture, and the names of all to
 * `found`. */
gboolean fatbin_extract(const CompiledOptions *options, const Scratch *scratch, bool ptx, GPtrArray *paths,
                        GString *found, GError **error);

/* cuobjdump names what it finds "NAME.sm_90.cubin", or with a letter after the number. */
unsigned fatbin_sm_in_name(const char *name);
