// Which instruction sets an x86-64 has. Unlike the rest, this file is compiled for any of them.
#include "operator.h"

#ifdef __x86_64__
#include <cpuid.h>

// The registers that the system keeps when it changes threads.
enum { WIDE_256 = 0x06, WIDE_512 = 0xE6, TILES = 0x60000 };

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

// Linux keeps the tiles only for a process that has asked: arch_prctl(ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA).
static int may_use_tiles(void) {
    int64_t fault = 0;
#ifdef __linux__
    __asm__ volatile("syscall" : "=a"(fault) : "a"(158L), "D"(0x1023L), "S"(18L) : "rcx", "r11", "memory");
#endif
    return !fault;
}

EXPORTED int has_amx(void) {
    unsigned a, b, c, d;
    return has_avx512vnni() && system_keeps(TILES) && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
           has(d, bit_AMXTILE | bit_AMXINT8) && may_use_tiles();
}
#endif
