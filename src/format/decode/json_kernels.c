#include "format/decode/json_kernels.h"

#include <stdlib.h>

bool json_uses_avx2;

#if defined(__x86_64__)
_Alignas(JSON_VECTOR_BYTES) uint8_t json_filled_vectors[128][JSON_VECTOR_BYTES];

__attribute__((constructor)) static void choose_kernels(void) {
    for (size_t byte = 0; byte < COUNT_OF(json_filled_vectors); byte++) {
        memset(json_filled_vectors[byte], (int)byte, JSON_VECTOR_BYTES);
    }
    __builtin_cpu_init();
    json_uses_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                     getenv("VARVE_TEST_NO_SIMD") == NULL;
}
#endif
