// A linear layer's inputs, as bytes.
//
// AVX2 multiplies bytes into 16-bit sums of pairs. Widening each of those to 32 bits takes as long as the multiplying,
// so we add sixteen of them up first, and make sure that they fit: the 32 inputs that meet in one sum, a *run*, have a
// length of RUN_LENGTH at most, and their weights one of 32767 / RUN_LENGTH (see `by_run` in graph/quantise.py). By
// the Cauchy-Schwarz inequality no sum overflows, whatever the input. VNNI needs no such limit, but keeps to it.
#pragma once

#include <stdint.h>

enum { BLOCK = 64, RUN_LENGTH = 170 };

// Two runs: inputs 0, 1, 4, 5 and so on, and inputs 2, 3, 6, 7 and so on.
typedef struct {
    int8_t codes[BLOCK];
    // Weights are stored too high, to be unsigned. A sum that starts here takes that back: the block's one, or each
    // run's, modulo 2 ** 16.
    int32_t start;
    int16_t starts[2];
    float scale;
} Block;

// What is done to a row first.
typedef struct {
    enum { NOTHING, NORM, GELU, GATE } kind; // a gated row is twice as wide: silu(first half) * second half
    const float *gain, *shift;               // a norm's; an RMS norm has no shift
    float epsilon;
} Prelude;

// Each block is turned by the Hadamard matrix, and has a scale of its own. They are written `stride` blocks apart.
// `excess` is how much too high the weights are stored.
void to_bytes(const float *row, int64_t width, const Prelude *prelude, int excess, Block *blocks, int64_t stride);
