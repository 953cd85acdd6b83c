// Sums of products of integers. The sums are exact, so every instruction set gives the same bits.
#pragma once

#include "vectors.h"

// So many rows are multiplied by two vectors of weights together. Their sums fill three quarters of the registers.
enum { GROUP = LANES == 16 ? 12 : 6, ACROSS = 2 * LANES };

#ifndef add_two_byte_products
INLINE void add_two_byte_products(Integers sums[2], Integers low, Integers high, Integers b) {
    add_byte_products(&sums[0], low, b);
    add_byte_products(&sums[1], high, b);
}
#endif

INLINE Floats byte_sums(Integers sum) { return to_floats(whole_sums(sum)); }
