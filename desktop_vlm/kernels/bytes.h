// A linear layer's inputs, as bytes.
//
// AVX2 multiplies bytes into 16-bit sums of pairs. Widening each of those to 32 bits takes as long as the multiplying,
// so we add sixteen of them up first, and make sure that they fit: the 32 inputs that meet in one sum, a *run*, have a
// length of RUN_LENGTH at most, and their weights one of 32767 / RUN_LENGTH (see `by_run` in graph/quantise.py). By
// the Cauchy-Schwarz inequality no sum overflows, whatever the input. VNNI needs no such limit, but keeps to it.
#pragma once

#include <stdint.h>

enum { BLOCK = 64, RUN_LENGTH = 170 };

// What a sum of products starts from, and is then multiplied by. Weights are stored too high, to be unsigned, and the
// start takes that back: for the whole sum, and for each of its two runs modulo 2 ** 16.
typedef struct {
    int32_t start;
    int16_t run_starts[2];
    float scale;
} Measure;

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
