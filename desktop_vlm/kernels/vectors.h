// Arithmetic on eight floats at a time.
#pragma once

#include <immintrin.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable)")

typedef __m256 Floats;
typedef __m256i Integers;

static const float LOG2_E = 1.44269504f;

INLINE Floats all(float x) { return _mm256_set1_ps(x); }
INLINE Floats load(const float *from) { return _mm256_loadu_ps(from); }
INLINE Integers load_integers(const void *from) { return _mm256_loadu_si256(from); }
INLINE Floats fused(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE Floats greater(Floats a, Floats b) { return _mm256_max_ps(a, b); } // b, if either is not a number
INLINE Floats magnitude(Floats x) { return _mm256_andnot_ps(all(-0.0f), x); }
INLINE float root(float x) { return _mm_sqrt_ss(_mm_set_ss(x))[0]; }

// Four bytes, eight times over.
INLINE Integers repeated(const void *from) { return _mm256_castps_si256(_mm256_broadcast_ss(from)); }

// Each value changes places with the one that is 1, 2 or 4 away.
INLINE Floats swap_1(Floats x) { return _mm256_permute_ps(x, 0xB1); }
INLINE Floats swap_2(Floats x) { return _mm256_permute_ps(x, 0x4E); }
INLINE Floats swap_4(Floats x) { return _mm256_permute2f128_ps(x, x, 1); }

INLINE float total(Floats x) {
    x += swap_4(x);
    x += swap_2(x);
    return (x + swap_1(x))[0];
}

INLINE float greatest(Floats x) {
    x = greater(x, swap_4(x));
    x = greater(x, swap_2(x));
    return greater(x, swap_1(x))[0];
}

INLINE Integers first(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// For the end of a row, where `left` may be under eight, or under one. What lies beyond it reads as zeros.
INLINE Floats load_some(const float *from, int64_t left) {
    return left >= 8 ? load(from) : left > 0 ? _mm256_maskload_ps(from, first(left)) : all(0);
}

INLINE void store_some(float *to, Floats x, int64_t left) {
    if (left >= 8) _mm256_storeu_ps(to, x);
    else if (left > 0) _mm256_maskstore_ps(to, first(left), x);
}

// 2 to the x, for x within 126 of zero: to a millionth, or if it need not be `fine` to a thousandth.
INLINE Floats power_of_two(Floats x, int fine) {
    const Floats whole = x + all(0x1.8p23f); // a float this large has no fraction, and the integer in its low bits
    const Floats part = (x - (whole - all(0x1.8p23f))) * all(1 / LOG2_E);
    Floats series = all(1 / 6.0f); // Taylor's
    if (fine) series = fused(fused(fused(all(1 / 720.0f), part, all(1 / 120.0f)), part, all(1 / 24.0f)), part, series);
    series = fused(fused(fused(series, part, all(0.5f)), part, all(1)), part, all(1));
    return (Floats)_mm256_add_epi32((Integers)series, _mm256_slli_epi32((Integers)whole, 23));
}

// Kept well clear of subnormal numbers, on which some processors are a hundred times slower.
INLINE Floats exponential(Floats x) {
    return power_of_two(_mm256_min_ps(all(80), greater(all(-80), x * all(LOG2_E))), 1);
}
