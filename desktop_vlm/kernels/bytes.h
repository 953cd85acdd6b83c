// A linear layer's inputs, as bytes.
//
// AVX2 multiplies bytes into 16-bit sums of pairs. Widening each of those to 32 bits takes as long as the multiplying,
// so we add sixteen of them up first, and make sure that they fit: the 32 inputs that meet in one sum, a *run*, have a
// length of RUN_LENGTH at most, and their weights one of 32767 / RUN_LENGTH (see `by_run` in graph/quantise.py). By
// the Cauchy-Schwarz inequality no sum overflows, whatever the input.
#pragma once

#include <stdint.h>

enum { BLOCK = 64, RUN_LENGTH = 170 };

// Two runs: inputs 0, 1, 4, 5 and so on, and inputs 2, 3, 6, 7 and so on.
typedef struct {
    int8_t codes[BLOCK];
    int16_t starts[2]; // of each run's sum. Weights are stored 128 too high; this takes that back, modulo 2 ** 16
    float scale;
} Block;

// What is done to a row first.
typedef struct {
    enum { NOTHING, NORM, GELU, GATE } kind; // a gated row is twice as wide: silu(first half) * second half
    const float *gain, *shift;               // a norm's; an RMS norm has no shift
    float epsilon;
} Prelude;

// Each block is turned by the Hadamard matrix, and has a scale of its own. They are written `stride` blocks apart.
void to_bytes(const float *row, int64_t width, const Prelude *prelude, Block *blocks, int64_t stride);
