// What this processor can do. Unlike the rest, this file is compiled for any x86-64.
#include <cpuid.h>

#include "operator.h"

// AVX2 and FMA, and a system that keeps their registers.
EXPORTED int can_run(void) {
    const unsigned wanted = bit_FMA | bit_OSXSAVE | bit_AVX;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & wanted) != wanted) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    return (a & 6) == 6 && __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2;
}

EXPORTED int has_vnni(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return 0;
    return c & bit_AVX512VNNI || (a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & bit_AVXVNNI);
}
