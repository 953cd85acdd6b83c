// Arithmetic on a vector of floats: eight of them, or sixteen in a file that is compiled for AVX-512. Operators are
// written with these functions and the compiler's own vector arithmetic alone, so that they serve every processor.
#pragma once

#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("clang loop unroll(full)")
#define ROLLED _Pragma("clang loop unroll(disable)")

#define EIGHT_LANES(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#ifdef __AVX512F__
#define LANES 16
#define EACH_LANE(f) EIGHT_LANES(f), f(8), f(9), f(10), f(11), f(12), f(13), f(14), f(15)
#else
#define LANES 8
#define EACH_LANE EIGHT_LANES
#endif

// Those of integers convert to each other without a cast, keeping their bits.
typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef int32_t Integers __attribute__((vector_size(4 * LANES)));
typedef uint32_t Unsigned __attribute__((vector_size(4 * LANES)));
typedef int16_t Words __attribute__((vector_size(4 * LANES)));
typedef int8_t Bytes __attribute__((vector_size(4 * LANES)));
// As they lie in memory, at any address.
typedef float StoredFloats __attribute__((vector_size(4 * LANES), aligned(1)));
typedef int8_t StoredBytes __attribute__((vector_size(LANES), aligned(1)));

static const float LOG2_E = 1.44269504f;

#define SAME(lane) x
INLINE Floats all(float x) { return (Floats){EACH_LANE(SAME)}; }
INLINE Integers all_integers(int32_t x) { return (Integers){EACH_LANE(SAME)}; }
INLINE Floats load(const void *from) { return *(const StoredFloats *)from; }
INLINE Integers load_integers(const void *from) { return (Integers)load(from); }
INLINE void store(void *to, Floats x) { *(StoredFloats *)to = x; }
INLINE void store_integers(void *to, Integers x) { store(to, (Floats)x); }
INLINE Integers repeated(const void *four_bytes) { return all_integers(*(const int32_t *)four_bytes); }
INLINE Floats to_floats(Integers x) { return __builtin_convertvector(x, Floats); }
INLINE Floats load_bytes(const int8_t *from) { return __builtin_convertvector(*(const StoredBytes *)from, Floats); }
INLINE Floats fused(Floats a, Floats b, Floats c) { return __builtin_elementwise_fma(a, b, c); }
INLINE Floats magnitude(Floats x) { return __builtin_elementwise_abs(x); }
INLINE Floats roots(Floats x) { return __builtin_elementwise_sqrt(x); }
INLINE float root(float x) { return __builtin_elementwise_sqrt(x); }

// A mask has all ones in some lanes, as a comparison gives.
INLINE Integers first(int count) { return (Integers){EACH_LANE(+)} < count; }

INLINE Floats either(Integers mask, Floats a, Floats b) {
    return (Floats)((mask & (Integers)a) | (~mask & (Integers)b));
}

// Each value changes places with the one that is 1, 2, 4 or 8 away.
INLINE Floats swap_1(Floats x) { return __builtin_shufflevector(x, x, EACH_LANE(1 ^)); }
INLINE Floats swap_2(Floats x) { return __builtin_shufflevector(x, x, EACH_LANE(2 ^)); }
INLINE Floats swap_4(Floats x) { return __builtin_shufflevector(x, x, EACH_LANE(4 ^)); }
#if LANES == 16
INLINE Floats swap_8(Floats x) { return __builtin_shufflevector(x, x, EACH_LANE(8 ^)); }
#endif

// What each kind of processor does in its own way.
INLINE Integers rounded(Floats x);         // to the nearest, or the even; anything, if it does not fit
INLINE Floats greater(Floats a, Floats b); // b, if either is not a number
INLINE Floats lesser(Floats a, Floats b);  // likewise
INLINE Floats load_first(const float *from, int count); // and zeros
INLINE void store_first(float *to, Floats x, int count);
INLINE Words as_words(Integers low, Integers high); // in order, each as near as fits
INLINE Bytes as_bytes(Integers a, Integers b, Integers c, Integers d);
INLINE Words byte_pair_sums(Bytes x);
// Fours of unsigned bytes times four signed ones, repeated. Unless HAS_VNNI, each sum is kept as two of 16 bits: see
// bytes.h. Where both sides must be signed, the unsigned bytes count for BYTE_BIAS less than they are.
INLINE void add_byte_products(Integers *sum, Integers a, Integers b);
INLINE Integers whole_sums(Integers sum);                             // of those, in 32 bits
INLINE void add_word_products(Integers *sum, Integers a, Integers b); // pairs of 16-bit integers, by one pair repeated

#if defined INSTRUCTIONS // a model of them, for processors that the tests cannot run
#include INSTRUCTIONS
#elif defined __aarch64__
#include "neon.h"
#else
#include "x86.h"
#endif
#ifndef BYTE_BIAS
#define BYTE_BIAS 0
#endif

INLINE Integers narrowed(Floats low, Floats high) { return as_words(rounded(low), rounded(high)); }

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

// 2 to the x, for x within 126 of zero, to a millionth.
INLINE Floats power_of_two(Floats x) {
    const Floats whole = x + all(0x1.8p23f); // a float this large has no fraction, and the integer in its low bits
    const Floats part = (x - (whole - all(0x1.8p23f))) * all(1 / LOG2_E);
    Floats series = fused(fused(all(1 / 720.0f), part, all(1 / 120.0f)), part, all(1 / 24.0f)); // Taylor's
    series = fused(fused(fused(fused(series, part, all(1 / 6.0f)), part, all(0.5f)), part, all(1)), part, all(1));
    return (Floats)((Unsigned)series + ((Unsigned)whole << 23));
}

// Kept well clear of subnormal numbers, on which some processors are a hundred times slower.
INLINE Floats exponential(Floats x) {
    return power_of_two(lesser(all(80), greater(all(-80), x * all(LOG2_E))));
}

INLINE Floats times_sigmoid(Floats x, Floats of) { return x / (all(1) + exponential(-of)); }
