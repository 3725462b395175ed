#include "cupti_library.h"

#include "base/error.h"
#include "base/installation.h"

#include <dlfcn.h>

void *
cupti_load(GError **error)
{
    /* CUPTI's structures carry their size, but only the major version that we were built with is promised. */
    g_autofree char *soname = g_strdup_printf("libcupti.so.%d", CUDA_VERSION / 1000);
    const char *chosen = g_getenv("BANKSIM_CUPTI");
    void *library = chosen != NULL ? dlopen(chosen, RTLD_NOW) : library_open(soname);

    if (library == NULL && chosen == NULL) {
        g_autofree char *built_with = g_build_filename(CUPTI_DIR, soname, NULL);

        library = dlopen(built_with, RTLD_NOW);
    }
    if (library == NULL)
        (void) fail_missing(error,
                            "cannot load CUPTI (%s); install the CUDA Toolkit, or set $BANKSIM_CUPTI to the "
                            "path of %s",
                            dlerror(), soname);
    return library;
}

gboolean
cupti_call(void *library, const char *function, void *params, GError **error)
{
    CUptiResult (*call)(void *) = dlsym(library, function);
    __typeof__(cuptiGetResultString) *describe = dlsym(library, "cuptiGetResultString");
    const char *cause = "an unknown error";

    if (call == NULL || describe == NULL)
        return fail_missing(error, "this CUPTI lacks %s; counters need CUDA 12.6 or later", function);

    CUptiResult result = call(params);
    if (result == CUPTI_SUCCESS)
        return TRUE;
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
        result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES)
        return fail_missing(error, "the driver keeps its counters for administrators; see "
                                   "https://developer.nvidia.com/ERR_NVGPUCTRPERM");
    describe(result, &cause);
    return fail_missing(error, "cannot read the GPU's counters: %s gave %s", function, cause);
}

const char *
cupti_chip_name(void *library, unsigned device, GError **error)
{
    CUPTI_PARAMS(CUpti_Profiler_Initialize_Params, start, .pPriv = NULL);
    CUPTI_PARAMS(CUpti_Device_GetChipName_Params, chip, .deviceIndex = device);

    if (!CUPTI_CALL(library, cuptiProfilerInitialize, &start, error) ||
        !CUPTI_CALL(library, cuptiDeviceGetChipName, &chip, error))
        return NULL;
    return chip.pChipName;
}
