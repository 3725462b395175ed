/* The portable path, in the compiler's generic vectors, and the choice among the paths. */
#include <stdint.h>

typedef int16_t Vector __attribute__((vector_size(16)));

#define TARGET
#define PRICE_GROUP price_group_portable
#define vector_min(a, b) ((b) ^ (((a) ^ (b)) & ((a) < (b))))
#define vector_max(a, b) ((a) ^ (((a) ^ (b)) & ((a) < (b))))

#include "model/vector_body.h"

const VectorPath *
vector_paths(void)
{
    static const VectorPath paths[] = {
#ifdef __x86_64__
        { "avx512", price_group_avx512 },
        { "avx2", price_group_avx2 },
#endif
        { "portable", price_group_portable },
        { NULL, NULL },
    };

#ifdef __x86_64__
    return __builtin_cpu_supports("avx512bw") ? &paths[0]
           : __builtin_cpu_supports("avx2")   ? &paths[1]
                                              : &paths[2];
#else
    return paths;
#endif
}
