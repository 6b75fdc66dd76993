#include "format/decode/json_kernels.h"

#include <stdlib.h>

bool json_uses_avx2;

#if defined(__x86_64__)
__attribute__((constructor)) static void choose_kernels(void) {
    __builtin_cpu_init();
    json_uses_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                     getenv("VARVE_TEST_NO_SIMD") == NULL;
}
#endif
