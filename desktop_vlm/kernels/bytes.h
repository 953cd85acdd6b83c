// A linear layer's inputs, as bytes.
//
// AVX2 multiplies bytes into 16-bit sums of pairs. Widening each of those to 32 bits takes as long as the multiplying,
// so we add sixteen of them up first, and make sure that they fit: the 32 inputs that meet in one sum, a *run*, have a
// length of RUN_LENGTH at most, and their weights one of 32767 / RUN_LENGTH (see `by_run` in graph/quantise.py). By
// the Cauchy-Schwarz inequality no sum overflows, whatever the input. VNNI needs no such limit, but keeps to it.
#pragma once

#include "vectors.h"

enum { BLOCK = 64, RUN_LENGTH = 170 };
enum { STRETCH = 8 * BLOCK }; // inputs that are best converted together
static const float RUN_ROUNDING = 2.9f; // the most that rounding adds to a run's length: that of 32 halves

// What a sum of products starts from, and is then multiplied by. Weights are stored too high, to be unsigned, and the
// start takes that back: for the whole sum, and for each of its two runs modulo 2 ** 16.
typedef struct {
    int32_t start;
    int16_t run_starts[2];
    float scale;
} Measure;

INLINE Integers start_of(const Measure *measure) {
    if (BYTE_BIAS) return all_integers(0); // which takes it back by itself
    return repeated(HAS_VNNI ? (const void *)&measure->start : measure->run_starts);
}

// Two runs: inputs 0, 1, 4, 5 and so on, and inputs 2, 3, 6, 7 and so on.
typedef struct {
    int8_t codes[BLOCK];
    Measure measures[2]; // one for all of it; or, to meet weights in nibbles, one for each half
} Block;

// What is done to a row first. A GELU is left to linear.c.
typedef struct {
    enum { NOTHING, NORM, GELU, GATE } kind; // a gated row is twice as wide: silu(first half) * second half
    const float *gain, *shift;               // a norm's; an RMS norm has no shift
    float epsilon;
} Prelude;

// Blocks are written `stride` apart. Each is rotated by the Hadamard matrix, unless it is `for_nibbles`.
void to_bytes(const float *row, int64_t width, const Prelude *prelude, bool for_nibbles, Block *blocks, int64_t stride);

// 2 to the x, for x within 126 of zero, to a 500th: finer than the byte that it goes into.
INLINE Floats rough_power_of_two(Floats x) {
    const Floats whole = x + all(0x1.8p23f), part = x - (whole - all(0x1.8p23f)); // as in `power_of_two`
    const Floats curve = fused(fused(all(0.238429f), part, all(0.703448f)), part, all(1.000443f));
    return (Floats)((Unsigned)curve + ((Unsigned)whole << 23));
}
