/* Marks a function whose loops are worth compiling once more for each of x86's wider vectors. The
 * copy to run is chosen when the program is loaded, which is too early for ThreadSanitizer. */
#pragma once

#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__clang__) &&                         \
    !defined(__SANITIZE_THREAD__)
#define VECTORIZED                                                                                 \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), optimize("O3")))
#else
#define VECTORIZED
#endif
