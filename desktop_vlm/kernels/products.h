// Sums of products of integers, in the best instructions that the file is compiled for. The sums are exact, so every
// instruction set gives the same bits. They are in assembly, or the compiler regroups them and runs out of registers.
#pragma once

#include "vectors.h"

// So many rows are multiplied by two registers of weights together. Their sums fill three quarters of the registers.
enum { GROUP = LANES == 16 ? 12 : 6, ACROSS = 2 * LANES };

#if defined __AVX512VNNI__ || defined __AVXVNNI__
#define HAS_VNNI 1
#if LANES == 16
#define ENCODING ""
#else
#define ENCODING "%{vex%} "
#endif

// Fours of unsigned bytes times signed ones.
INLINE void add_byte_products(Integers *sum, Integers a, Integers b) {
    __asm__ volatile(ENCODING "vpdpbusd %2, %1, %0" : "+v"(*sum) : "v"(a), "v"(b));
}

// Pairs of 16-bit integers.
INLINE void add_word_products(Integers *sum, Integers a, Integers b) {
    __asm__ volatile(ENCODING "vpdpwssd %2, %1, %0" : "+v"(*sum) : "v"(a), "v"(b));
}

INLINE Floats byte_sums(Integers sum) { return to_floats(sum); }
#else
#define HAS_VNNI 0

// Here each sum is kept as two of 16 bits: see bytes.h.
INLINE void add_byte_products(Integers *sum, Integers a, Integers b) {
    Integers pairs;
    __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0" : "+x"(*sum), "=&x"(pairs) : "x"(a), "x"(b));
}

INLINE void add_word_products(Integers *sum, Integers a, Integers b) {
    Integers pairs;
    __asm__ volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(*sum), "=&x"(pairs) : "x"(a), "x"(b));
}

INLINE Floats byte_sums(Integers sum) { return to_floats(_mm256_madd_epi16(sum, _mm256_set1_epi16(1))); }
#endif
