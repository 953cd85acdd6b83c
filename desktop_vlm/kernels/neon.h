// What vectors.h and products.h need of Arm. A vector is two of its registers, so it has as many vectors as AVX2 has,
// and sums run in the same order.
#pragma once

#include <arm_neon.h>

#ifdef __ARM_FEATURE_MATMUL_INT8
#define DOT "usdot"
#else
#define DOT "sdot"
#define BYTE_BIAS 128
#endif
#define HAS_VNNI 1
#define LOW(x) __builtin_shufflevector(x, x, 0, 1, 2, 3)
#define HIGH(x) __builtin_shufflevector(x, x, 4, 5, 6, 7)
#define FIRST(x) __builtin_shufflevector(x, x, 0, -1, -1, -1) // and anything

INLINE Integers joined(int32x4_t low, int32x4_t high) {
    return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7);
}

INLINE Integers rounded(Floats x) { return joined(vcvtnq_s32_f32(LOW(x)), vcvtnq_s32_f32(HIGH(x))); }
INLINE Floats greater(Floats a, Floats b) { return either(a > b, a, b); }
INLINE Floats lesser(Floats a, Floats b) { return either(a < b, a, b); }
INLINE Words byte_pair_sums(Bytes x) { return joined(vpaddlq_s8(LOW((Integers)x)), vpaddlq_s8(HIGH((Integers)x))); }

INLINE Floats load_first(const float *from, int count) {
    Floats x = {};
    ROLLED for (int lane = 0; lane < count; lane++) x[lane] = from[lane];
    return x;
}

INLINE void store_first(float *to, Floats x, int count) {
    ROLLED for (int lane = 0; lane < count; lane++) to[lane] = x[lane];
}

INLINE int16x8_t eight_words(Integers x) { return vqmovn_high_s32(vqmovn_s32(LOW(x)), HIGH(x)); }
INLINE Words as_words(Integers low, Integers high) { return joined(eight_words(low), eight_words(high)); }

INLINE Bytes as_bytes(Integers a, Integers b, Integers c, Integers d) {
    return joined(vqmovn_high_s16(vqmovn_s16(eight_words(a)), eight_words(b)),
                  vqmovn_high_s16(vqmovn_s16(eight_words(c)), eight_words(d)));
}

// Products are in assembly, or the compiler regroups them and runs out of registers.
INLINE void add_byte_products(Integers *sum, Integers a, Integers b) {
#ifdef BYTE_BIAS
    a ^= all_integers(0x80808080);
#endif
    int32x4_t low = LOW(*sum), high = HIGH(*sum);
    __asm__ volatile(DOT " %0.4s, %1.16b, %2.4b[0]" : "+w"(low) : "w"(LOW(a)), "w"(FIRST(b)));
    __asm__ volatile(DOT " %0.4s, %1.16b, %2.4b[0]" : "+w"(high) : "w"(HIGH(a)), "w"(FIRST(b)));
    *sum = joined(low, high);
}

INLINE void add_word_products(Integers *sum, Integers a, Integers b) {
    const int16x8_t even = vuzp1q_s16(LOW(a), HIGH(a)), odd = vuzp2q_s16(LOW(a), HIGH(a));
    int32x4_t low = LOW(*sum), high = HIGH(*sum);
    __asm__ volatile("smlal %0.4s, %2.4h, %4.h[0]\n\tsmlal2 %1.4s, %2.8h, %4.h[0]\n\t"
                     "smlal %0.4s, %3.4h, %4.h[1]\n\tsmlal2 %1.4s, %3.8h, %4.h[1]"
                     : "+&w"(low), "+&w"(high)
                     : "w"(even), "w"(odd), "x"(FIRST(b)));
    *sum = joined(low, high);
}

INLINE Integers whole_sums(Integers sum) { return sum; }
