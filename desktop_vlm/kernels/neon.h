// What vectors.h and products.h need of Arm. A vector is two of its registers, so it has as many vectors as AVX2 has,
// and sums run in the same order.
#pragma once

#include <arm_neon.h>

#define HAS_VNNI 1
#define LOW(x) __builtin_shufflevector(x, x, 0, 1, 2, 3)
#define HIGH(x) __builtin_shufflevector(x, x, 4, 5, 6, 7)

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

INLINE int32x4_t with_byte_products(int32x4_t sum, uint8x16_t a, int8x16_t b) {
#ifdef __ARM_FEATURE_MATMUL_INT8
    return vusdotq_s32(sum, a, b);
#else
    return vdotq_s32(sum, a ^ 128, b) - vdotq_s32(vdupq_n_s32(0), vdupq_n_s8(-128), b);
#endif
}

INLINE void add_byte_products(Integers *sum, Integers a, Integers b) {
    *sum = joined(with_byte_products(LOW(*sum), LOW(a), LOW(b)), with_byte_products(HIGH(*sum), HIGH(a), HIGH(b)));
}

INLINE void add_word_products(Integers *sum, Integers a, Integers b) {
    const int16x8_t a0 = vuzp1q_s16(LOW(a), HIGH(a)), a1 = vuzp2q_s16(LOW(a), HIGH(a));
    const int16x8_t b0 = vuzp1q_s16(LOW(b), HIGH(b)), b1 = vuzp2q_s16(LOW(b), HIGH(b));
    const int32x4_t low = vmlal_s16(LOW(*sum), vget_low_s16(a0), vget_low_s16(b0));
    *sum = joined(vmlal_s16(low, vget_low_s16(a1), vget_low_s16(b1)),
                  vmlal_high_s16(vmlal_high_s16(HIGH(*sum), a0, b0), a1, b1));
}

INLINE Integers whole_sums(Integers sum) { return sum; }
