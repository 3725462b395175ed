#ifdef __x86_64__
#include <immintrin.h>
#include <stdint.h>

typedef int16_t Vector __attribute__((vector_size(64)));

#define TARGET __attribute__((target("avx512bw")))
#define PRICE_GROUP price_group_avx512
#define vector_min(a, b) ((Vector) _mm512_min_epi16((__m512i) (a), (__m512i) (b)))
#define vector_max(a, b) ((Vector) _mm512_max_epi16((__m512i) (a), (__m512i) (b)))

#include "model/vector_body.h"
#endif
