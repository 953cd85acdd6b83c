// Arithmetic on a register of floats: eight of them, or sixteen in a file that is compiled for AVX-512.
#pragma once

#include <immintrin.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable)")

#ifdef __AVX512F__
#define LANES 16
#define INTRINSIC(name) _mm512_##name
typedef __m512 Floats;
typedef __m512i Integers;
#else
#define LANES 8
#define INTRINSIC(name) _mm256_##name
typedef __m256 Floats;
typedef __m256i Integers;
#endif

static const float LOG2_E = 1.44269504f;

INLINE Floats all(float x) { return INTRINSIC(set1_ps)(x); }
INLINE Integers all_integers(int32_t x) { return INTRINSIC(set1_epi32)(x); }
INLINE Floats load(const void *from) { return INTRINSIC(loadu_ps)(from); }
INLINE Integers load_integers(const void *from) { return (Integers)load(from); }
INLINE void store(void *to, Floats x) { INTRINSIC(storeu_ps)(to, x); }
INLINE void store_integers(void *to, Integers x) { store(to, (Floats)x); }
INLINE Integers repeated(const void *four_bytes) { return all_integers(*(const int32_t *)four_bytes); }
INLINE Floats to_floats(Integers x) { return INTRINSIC(cvtepi32_ps)(x); }
INLINE Integers rounded(Floats x) { return INTRINSIC(cvtps_epi32)(x); }
INLINE Floats fused(Floats a, Floats b, Floats c) { return INTRINSIC(fmadd_ps)(a, b, c); }
INLINE Floats greater(Floats a, Floats b) { return INTRINSIC(max_ps)(a, b); } // b, if either is not a number
INLINE Floats magnitude(Floats x) { return INTRINSIC(andnot_ps)(all(-0.0f), x); }
INLINE float root(float x) { return _mm_sqrt_ss(_mm_set_ss(x))[0]; }

// Each value changes places with the one that is 1, 2, 4 or 8 away.
INLINE Floats swap_1(Floats x) { return INTRINSIC(permute_ps)(x, 0xB1); }
INLINE Floats swap_2(Floats x) { return INTRINSIC(permute_ps)(x, 0x4E); }

#if LANES == 16
INLINE Floats swap_4(Floats x) { return _mm512_shuffle_f32x4(x, x, 0xB1); }
INLINE Floats swap_8(Floats x) { return _mm512_shuffle_f32x4(x, x, 0x4E); }
INLINE Floats load_first(const float *from, int count) { return _mm512_maskz_loadu_ps((1 << count) - 1, from); }
INLINE void store_first(float *to, Floats x, int count) { _mm512_mask_storeu_ps(to, (1 << count) - 1, x); }
INLINE Floats load_bytes(const int8_t *from) { return to_floats(_mm512_cvtepi8_epi32(_mm_loadu_si128((void *)from))); }

// As 16-bit integers, in order.
INLINE Integers narrowed(Floats low, Floats high) {
    const Integers mixed = _mm512_packs_epi32(rounded(low), rounded(high));
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), mixed);
}
#else
INLINE Floats swap_4(Floats x) { return _mm256_permute2f128_ps(x, x, 1); }

INLINE Integers first(int count) {
    return _mm256_cmpgt_epi32(all_integers(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE Floats load_first(const float *from, int count) { return _mm256_maskload_ps(from, first(count)); }
INLINE void store_first(float *to, Floats x, int count) { _mm256_maskstore_ps(to, first(count), x); }
INLINE Floats load_bytes(const int8_t *from) { return to_floats(_mm256_cvtepi8_epi32(_mm_loadu_si64(from))); }

INLINE Integers narrowed(Floats low, Floats high) {
    return _mm256_permute4x64_epi64(_mm256_packs_epi32(rounded(low), rounded(high)), 0xD8);
}
#endif

INLINE float total(Floats x) {
#if LANES == 16
    x += swap_8(x);
#endif
    x += swap_4(x);
    x += swap_2(x);
    return (x + swap_1(x))[0];
}

INLINE float greatest(Floats x) {
#if LANES == 16
    x = greater(x, swap_8(x));
#endif
    x = greater(x, swap_4(x));
    x = greater(x, swap_2(x));
    return greater(x, swap_1(x))[0];
}

// For the end of a row, where `left` may be under a register's worth, or under one. What lies beyond reads as zeros.
INLINE Floats load_some(const float *from, int64_t left) {
    return left >= LANES ? load(from) : left > 0 ? load_first(from, left) : all(0);
}

INLINE void store_some(float *to, Floats x, int64_t left) {
    if (left >= LANES) store(to, x);
    else if (left > 0) store_first(to, x, left);
}

// 2 to the x, for x within 126 of zero: to a millionth, or if it need not be `fine` to a thousandth.
INLINE Floats power_of_two(Floats x, int fine) {
    const Floats whole = x + all(0x1.8p23f); // a float this large has no fraction, and the integer in its low bits
    const Floats part = (x - (whole - all(0x1.8p23f))) * all(1 / LOG2_E);
    Floats series = all(1 / 6.0f); // Taylor's
    if (fine) series = fused(fused(fused(all(1 / 720.0f), part, all(1 / 120.0f)), part, all(1 / 24.0f)), part, series);
    series = fused(fused(fused(series, part, all(0.5f)), part, all(1)), part, all(1));
    return (Floats)INTRINSIC(add_epi32)((Integers)series, INTRINSIC(slli_epi32)((Integers)whole, 23));
}

// Kept well clear of subnormal numbers, on which some processors are a hundred times slower.
INLINE Floats exponential(Floats x) {
    return power_of_two(INTRINSIC(min_ps)(all(80), greater(all(-80), x * all(LOG2_E))), 1);
}

INLINE Floats times_sigmoid(Floats x, Floats of) { return x / (all(1) + exponential(-of)); }

// The tanh form, as (1 + tanh(u)) / 2 is sigmoid(2u).
INLINE Floats gelu(Floats x) {
    const float twice = 1.59576912f; // 2 * sqrt(2 / pi)
    return times_sigmoid(x, x * fused(x * x, all(twice * 0.044715f), all(twice)));
}
