// What vectors.h and products.h need of x86-64, in the best instructions that the file is compiled for.
#pragma once

#include <immintrin.h>

#if LANES == 16
#define INTRINSIC(name) _mm512_##name
#else
#define INTRINSIC(name) _mm256_##name
#endif

INLINE Integers rounded(Floats x) { return INTRINSIC(cvtps_epi32)(x); }
INLINE Floats greater(Floats a, Floats b) { return INTRINSIC(max_ps)(a, b); }
INLINE Floats lesser(Floats a, Floats b) { return INTRINSIC(min_ps)(a, b); }
INLINE Words byte_pair_sums(Bytes x) { return INTRINSIC(maddubs_epi16)(INTRINSIC(set1_epi8)(1), x); }

INLINE Bytes mixed_bytes(Integers a, Integers b, Integers c, Integers d) {
    return INTRINSIC(packs_epi16)(INTRINSIC(packs_epi32)(a, b), INTRINSIC(packs_epi32)(c, d));
}

#if LANES == 16
INLINE Floats load_first(const float *from, int count) { return _mm512_maskz_loadu_ps((1 << count) - 1, from); }
INLINE void store_first(float *to, Floats x, int count) { _mm512_mask_storeu_ps(to, (1 << count) - 1, x); }

INLINE Words as_words(Integers low, Integers high) {
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), _mm512_packs_epi32(low, high));
}

INLINE Bytes as_bytes(Integers a, Integers b, Integers c, Integers d) {
    const Integers in_order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return _mm512_permutexvar_epi32(in_order, mixed_bytes(a, b, c, d));
}
#else
INLINE Floats load_first(const float *from, int count) { return _mm256_maskload_ps(from, first(count)); }
INLINE void store_first(float *to, Floats x, int count) { _mm256_maskstore_ps(to, first(count), x); }

INLINE Words as_words(Integers low, Integers high) {
    return _mm256_permute4x64_epi64(_mm256_packs_epi32(low, high), 0xD8);
}

INLINE Bytes as_bytes(Integers a, Integers b, Integers c, Integers d) {
    return _mm256_permutevar8x32_epi32(mixed_bytes(a, b, c, d), (Integers){0, 4, 1, 5, 2, 6, 3, 7});
}
#endif

// Products are in assembly, or the compiler regroups them and runs out of registers.
#if defined __AVX512VNNI__ || defined __AVXVNNI__
#define HAS_VNNI 1
#if LANES == 16
#define ENCODING ""
#else
#define ENCODING "%{vex%} "
#endif

INLINE void add_byte_products(Integers *sum, Integers a, Integers b) {
    __asm__ volatile(ENCODING "vpdpbusd %2, %1, %0" : "+v"(*sum) : "v"(a), "v"(b));
}

INLINE void add_word_products(Integers *sum, Integers a, Integers b) {
    __asm__ volatile(ENCODING "vpdpwssd %2, %1, %0" : "+v"(*sum) : "v"(a), "v"(b));
}

INLINE Integers whole_sums(Integers sum) { return sum; }
#else
#define HAS_VNNI 0

INLINE void add_byte_products(Integers *sum, Integers a, Integers b) {
    Integers pairs;
    __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+x"(*sum), "=&x"(pairs) : "x"(a), "x"(b));
}

// Both products before either sum, which is a few hundredths faster. The second takes the register of `b`.
#define add_two_byte_products add_two_byte_products
INLINE void add_two_byte_products(Integers sums[2], Integers low, Integers high, Integers b) {
    Integers pairs;
    __asm__ volatile("vpmaddubsw %3, %4, %2\n\tvpmaddubsw %3, %5, %3\n\tvpaddw %2, %0, %0\n\tvpaddw %3, %1, %1"
                     : "+&x"(sums[0]), "+&x"(sums[1]), "=&x"(pairs), "+&x"(b)
                     : "x"(low), "x"(high));
}

INLINE void add_word_products(Integers *sum, Integers a, Integers b) {
    Integers pairs;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(*sum), "=&x"(pairs) : "x"(a), "x"(b));
}

INLINE Integers whole_sums(Integers sum) { return _mm256_madd_epi16(sum, _mm256_set1_epi16(1)); }
#endif
