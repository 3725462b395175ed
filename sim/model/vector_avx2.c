#ifdef __x86_64__
#include <immintrin.h>
#include <stdint.h>

typedef int16_t Vector __attribute__((vector_size(32)));

#define TARGET __attribute__((target("avx2")))
#define PRICE_GROUP price_group_avx2
#define vector_min(a, b) ((Vector) _mm256_min_epi16((__m256i) (a), (__m256i) (b)))
#define vector_max(a, b) ((Vector) _mm256_max_epi16((__m256i) (a), (__m256i) (b)))

#include "model/vector_body.h"
#endif
