#include "counters.h"

#include "cupti_library.h"

struct Counters {
    void *cupti;
    const char **metrics;
    size_t n_metrics;
    unsigned max_launches;
    CUpti_Profiler_Host_Object *host;
    CUpti_RangeProfiler_Object *profiler;
    uint8_t *available; /* the three are opaque images, which CUPTI sizes and fills */
    uint8_t *config;
    uint8_t *data;
    size_t config_bytes, data_bytes;
};

static gboolean
open_host(Counters *counters, CUcontext context, CUdevice device, GError **error)
{
    const char *chip = cupti_chip_name(counters->cupti, device, error);
    CUPTI_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, query, .ctx = context);

    if (chip == NULL || !CUPTI_CALL(counters->cupti, cuptiProfilerGetCounterAvailability, &query, error))
        return FALSE;
    query.pCounterAvailabilityImage = counters->available = g_malloc0(query.counterAvailabilityImageSize);
    if (!CUPTI_CALL(counters->cupti, cuptiProfilerGetCounterAvailability, &query, error))
        return FALSE;

    CUPTI_PARAMS(CUpti_Profiler_Host_Initialize_Params, host, .pChipName = chip,
                 .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                 .pCounterAvailabilityImage = counters->available);
    if (!CUPTI_CALL(counters->cupti, cuptiProfilerHostInitialize, &host, error))
        return FALSE;
    counters->host = host.pHostObject;
    return TRUE;
}

static gboolean
choose_metrics(Counters *counters, GError **error)
{
    CUPTI_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params, add, .pHostObject = counters->host,
                 .ppMetricNames = counters->metrics, .numMetrics = counters->n_metrics);
    CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params, size, .pHostObject = counters->host);

    if (!CUPTI_CALL(counters->cupti, cuptiProfilerHostConfigAddMetrics, &add, error) ||
        !CUPTI_CALL(counters->cupti, cuptiProfilerHostGetConfigImageSize, &size, error))
        return FALSE;
    counters->config_bytes = size.configImageSize;
    counters->config = g_malloc0(counters->config_bytes);

    CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params, image, .pHostObject = counters->host,
                 .configImageSize = counters->config_bytes, .pConfigImage = counters->config);
    return CUPTI_CALL(counters->cupti, cuptiProfilerHostGetConfigImage, &image, error);
}

static gboolean
open_profiler(Counters *counters, CUcontext context, GError **error)
{
    CUPTI_PARAMS(CUpti_RangeProfiler_Enable_Params, enable, .ctx = context);

    if (!CUPTI_CALL(counters->cupti, cuptiRangeProfilerEnable, &enable, error))
        return FALSE;
    counters->profiler = enable.pRangeProfilerObject;

    CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataSize_Params, size,
                 .pRangeProfilerObject = counters->profiler, .pMetricNames = counters->metrics,
                 .numMetrics = counters->n_metrics, .maxNumOfRanges = counters->max_launches,
                 .maxNumRangeTreeNodes = counters->max_launches);
    if (!CUPTI_CALL(counters->cupti, cuptiRangeProfilerGetCounterDataSize, &size, error))
        return FALSE;
    counters->data_bytes = size.counterDataSize;
    counters->data = g_malloc0(counters->data_bytes);
    return TRUE;
}

Counters *
counters_open(CUcontext context, CUdevice device, const char *const *metrics, unsigned max_launches,
              GError **error)
{
    g_autoptr(Counters) counters = g_new0(Counters, 1);

    counters->metrics = (const char **) metrics;
    counters->n_metrics = g_strv_length((char **) metrics);
    counters->max_launches = max_launches;
    counters->cupti = cupti_load(error);
    if (counters->cupti == NULL || !open_host(counters, context, device, error) ||
        !choose_metrics(counters, error) || !open_profiler(counters, context, error))
        return NULL;
    return g_steal_pointer(&counters);
}

void
counters_free(Counters *counters)
{
    CUPTI_PARAMS(CUpti_RangeProfiler_Disable_Params, profiler, .pRangeProfilerObject = counters->profiler);
    CUPTI_PARAMS(CUpti_Profiler_Host_Deinitialize_Params, host, .pHostObject = counters->host);

    if (counters->profiler != NULL)
        CUPTI_CALL(counters->cupti, cuptiRangeProfilerDisable, &profiler, NULL);
    if (counters->host != NULL)
        CUPTI_CALL(counters->cupti, cuptiProfilerHostDeinitialize, &host, NULL);
    g_free(counters->available);
    g_free(counters->config);
    g_free(counters->data);
    g_free(counters);
}

gboolean
counters_start(Counters *counters, GError **error)
{
    CUPTI_PARAMS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, clear,
                 .pRangeProfilerObject = counters->profiler, .counterDataSize = counters->data_bytes,
                 .pCounterData = counters->data);
    CUPTI_PARAMS(CUpti_RangeProfiler_SetConfig_Params, config, .pRangeProfilerObject = counters->profiler,
                 .configSize = counters->config_bytes, .pConfig = counters->config,
                 .counterDataImageSize = counters->data_bytes, .pCounterDataImage = counters->data,
                 .range = CUPTI_AutoRange, .replayMode = CUPTI_KernelReplay,
                 .maxRangesPerPass = counters->max_launches, .numNestingLevels = 1, .minNestingLevel = 1,
                 .targetNestingLevel = 1);
    CUPTI_PARAMS(CUpti_RangeProfiler_Start_Params, start, .pRangeProfilerObject = counters->profiler);

    return CUPTI_CALL(counters->cupti, cuptiRangeProfilerCounterDataImageInitialize, &clear, error) &&
           CUPTI_CALL(counters->cupti, cuptiRangeProfilerSetConfig, &config, error) &&
           CUPTI_CALL(counters->cupti, cuptiRangeProfilerStart, &start, error);
}

gboolean
counters_stop(Counters *counters, unsigned *n_launches, GError **error)
{
    CUPTI_PARAMS(CUpti_RangeProfiler_Stop_Params, stop, .pRangeProfilerObject = counters->profiler);
    CUPTI_PARAMS(CUpti_RangeProfiler_DecodeData_Params, decode, .pRangeProfilerObject = counters->profiler);
    CUPTI_PARAMS(CUpti_RangeProfiler_GetCounterDataInfo_Params, info, .pCounterDataImage = counters->data,
                 .counterDataImageSize = counters->data_bytes);

    if (!CUPTI_CALL(counters->cupti, cuptiRangeProfilerStop, &stop, error) ||
        !CUPTI_CALL(counters->cupti, cuptiRangeProfilerDecodeData, &decode, error) ||
        !CUPTI_CALL(counters->cupti, cuptiRangeProfilerGetCounterDataInfo, &info, error))
        return FALSE;
    *n_launches = info.numTotalRanges;
    return TRUE;
}

gboolean
counters_read(Counters *counters, unsigned launch, double *values, GError **error)
{
    CUPTI_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params, evaluate, .pHostObject = counters->host,
                 .pCounterDataImage = counters->data, .counterDataImageSize = counters->data_bytes,
                 .rangeIndex = launch, .ppMetricNames = counters->metrics, .numMetrics = counters->n_metrics,
                 .pMetricValues = values);

    return CUPTI_CALL(counters->cupti, cuptiProfilerHostEvaluateToGpuValues, &evaluate, error);
}
