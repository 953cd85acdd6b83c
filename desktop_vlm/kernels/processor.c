// Which instruction sets this processor has. Unlike the rest, this file is compiled for any x86-64.
#include <cpuid.h>

#include "operator.h"

// The registers that the system keeps when it changes threads.
enum { WIDE_256 = 0x06, WIDE_512 = 0xE6 };

static int has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static int system_keeps(unsigned registers) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return has(low, registers);
}

EXPORTED int has_avx2(void) {
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && has(c, bit_FMA | bit_OSXSAVE | bit_AVX) && system_keeps(WIDE_256) &&
           __get_cpuid_count(7, 0, &a, &b, &c, &d) && has(b, bit_AVX2);
}

EXPORTED int has_avxvnni(void) {
    unsigned a, b, c, d;
    return has_avx2() && __get_cpuid_count(7, 0, &a, &b, &c, &d) && a >= 1 && __get_cpuid_count(7, 1, &a, &b, &c, &d) &&
           has(a, bit_AVXVNNI);
}

EXPORTED int has_avx512vnni(void) {
    unsigned a, b, c, d;
    return has_avx2() && system_keeps(WIDE_512) && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
           has(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) && has(c, bit_AVX512VNNI);
}
