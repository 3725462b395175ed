/* --args for an entry of Triton's cache: what a launch in Python passes, turned into the kernel's parameters.
 */
#pragma once

#include "sass/arguments/entry.h"
#include "sass/triton/cache_entry.h"

gboolean triton_arguments_apply(const ArgumentOptions *options, LaunchSetup *setup, GArray *notes,
                                GError **error);

/* For descriptor.c. */

/* Like `target`, for another of the kernel's parameters. */
Target target_for_parameter(const Target *target, unsigned parameter);
/* The address that a buffer's entry left in the target. */
uint64_t target_address(const Target *target);
/* Applies a buffer, a number, or offset(BYTES,BUFFER). */
gboolean triton_apply_entry(const Target *target, const char *entry, GError **error);

bool entry_is_descriptor(const char *entry);
/* Fills all the parameters of a tensor descriptor, of which `target` is the first. `map` is what the metadata
 * says of its tensor map, or NULL. */
gboolean descriptor_apply(const Target *target, const TritonArgument *argument, const TensorMap *map,
                          const char *entry, GError **error);
