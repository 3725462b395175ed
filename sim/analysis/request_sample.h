/* A site's distinct requests with their counts. When it must shrink, it keeps those whose seeded hash is
 * lowest, so the sample is uniform, its counts are whole, and the order of the requests does not matter. */
#pragma once

#include "trace/records.h"

typedef struct RequestSample RequestSample;

RequestSample *request_sample_new(uint64_t seed);
void request_sample_free(RequestSample *sample);

/* Returns whether the sample grew. */
bool request_sample_add(RequestSample *sample, const Request *request);
size_t request_sample_size(const RequestSample *sample);
void request_sample_shrink(RequestSample *sample, size_t size);
bool request_sample_is_whole(const RequestSample *sample);

/* The Request entries, in the order first seen. */
GPtrArray *request_sample_requests(RequestSample *sample);
