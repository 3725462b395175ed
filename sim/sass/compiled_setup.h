/* The launch of a compiled kernel, for those who run it themselves. */
#pragma once

#include "sass/compiled.h"
#include "sass/run/setup.h"

/* Its buffers lie in the device, unless that is NULL. The variables are not placed there yet. */
LaunchSetup *compiled_kernel_new_setup(CompiledKernel *kernel, DeviceMemory *device, GError **error);
/* The kernel's Arrays with their types, from a build with -G. NULL if that cannot tell them. */
GPtrArray *typed_arrays_of_launch(LaunchSetup *setup, const Cubin *debug_cubin);
