#include "bytes.h"

#include "vectors.h"

static_assert(LANES == 8, "the order of this file's sums must be the same in every library");

enum { VECTORS = BLOCK / 8 };

// Eight times the orthonormal transform. Signs are mixed first, or what all inputs share would gather in one place.
INLINE void turn(Floats x[VECTORS]) {
    UNROLLED for (int i = 0; i < VECTORS; i++) {
        Floats signs = all(1);
        UNROLLED for (int lane = 0; lane < 8; lane++) signs[lane] = __builtin_parity(i & lane) ? -1 : 1;
        x[i] *= signs;
        x[i] = fused(x[i], (Floats){1, -1, 1, -1, 1, -1, 1, -1}, swap_1(x[i]));
        x[i] = fused(x[i], (Floats){1, 1, -1, -1, 1, 1, -1, -1}, swap_2(x[i]));
        x[i] = fused(x[i], (Floats){1, 1, 1, 1, -1, -1, -1, -1}, swap_4(x[i]));
    }
    UNROLLED for (int apart = 1; apart < VECTORS; apart *= 2) {
        UNROLLED for (int i = 0; i < VECTORS; i++) {
            if (i & apart) continue;
            const Floats sum = x[i] + x[i + apart];
            x[i + apart] = x[i] - x[i + apart];
            x[i] = sum;
        }
    }
}

// The finest step at which, even after rounding, no run is too long and no pair adds up to over 128. Such a pair times
// weights of 255 would saturate. Not a number if any input is not, so that the fault shows in the result.
INLINE float step_for(const Floats x[VECTORS]) {
    Floats squares = all(0), pairs = all(0);
    UNROLLED for (int i = 0; i < VECTORS; i++) {
        squares = fused(x[i], x[i], squares);
        pairs = greater(pairs, magnitude(x[i]) + swap_1(magnitude(x[i])));
    }
    squares += swap_4(squares);
    squares += swap_1(squares);
    const float rounding = 2.9f; // the length of 32 halves
    const Floats for_pairs = greater(all(1e-15f), pairs * all(1 / 127.0f)); // below that, squares would vanish
    return greatest(greater(for_pairs, roots(squares) * all(1 / (RUN_LENGTH - rounding))));
}

// Half a block. Gives the sums of its neighbouring pairs.
INLINE Words write_codes(const Floats x[VECTORS / 2], float step, int8_t *to) {
    Integers whole[4];
    UNROLLED for (int i = 0; i < 4; i++) whole[i] = rounded(x[i] * all(1 / step));
    const Bytes codes = as_bytes(whole[0], whole[1], whole[2], whole[3]);
    store_integers(to, codes);
    return byte_pair_sums(codes);
}

INLINE Measure measure(Words runs, int excess, float scale) {
    runs += (Words)swap_4((Floats)runs);
    runs += (Words)swap_2((Floats)runs);
    runs += (Words)swap_1((Floats)runs);
    return (Measure){-excess * (runs[0] + runs[1]), {-excess * runs[0], -excess * runs[1]}, scale};
}

INLINE void write_turned(Floats x[VECTORS], Block *block) {
    turn(x);
    const float step = step_for(x);
    const Words low = write_codes(x, step, block->codes), high = write_codes(x + 4, step, block->codes + 32);
    block->measures[0] = measure(low + high, 128, step / 8);
}

// Nibbles are too small to overflow a sum, so the codes take their whole range.
INLINE void write_halves(const Floats x[VECTORS], Block *block) {
    UNROLLED for (int half = 0; half < 2; half++, x += 4) {
        Floats peak = all(1e-15f), probe = all(0); // which becomes not a number if any input is not finite
        UNROLLED for (int i = 0; i < 4; i++) peak = greater(peak, magnitude(x[i])), probe = fused(x[i], all(0), probe);
        const float step = greatest(peak) / 127;
        block->measures[half] = measure(write_codes(x, step, block->codes + 32 * half), 8, step + total(probe));
    }
}

static float mean_of(const float *row, int64_t width) {
    Floats sum = all(0);
    for (int64_t at = 0; at < width; at += 8) sum += load_some(row + at, width - at);
    return total(sum) / width;
}

static float variance_of(const float *row, int64_t width, float mean) {
    Floats sum = all(0);
    for (int64_t at = 0; at < width; at += 8) {
        Floats x = load_some(row + at, width - at) - all(mean);
        if (width - at < 8) x = either(first(width - at), x, all(0));
        sum = fused(x, x, sum);
    }
    return total(sum) / width;
}

void to_bytes(const float *row, int64_t width, const Prelude *prelude, bool for_nibbles, Block *blocks,
              int64_t stride) {
    const float *gain = prelude->gain, *shift = prelude->shift;
    const float mean = shift ? mean_of(row, width) : 0;
    const float spread = prelude->kind == NORM ? root(variance_of(row, width, mean) + prelude->epsilon) : 1;
    for (int64_t start = 0; start < width; start += BLOCK, blocks += stride) {
        Floats x[VECTORS];
        UNROLLED for (int i = 0; i < VECTORS; i++) {
            const int64_t at = start + 8 * i, left = width - at;
            x[i] = load_some(row + at, left);
            if (prelude->kind == NORM) {
                x[i] = (x[i] - all(mean)) * all(1 / spread) * load_some(gain + at, left);
                if (shift) x[i] += load_some(shift + at, left);
            } else if (prelude->kind == GATE) {
                x[i] = times_sigmoid(x[i], x[i]) * load_some(row + width + at, left);
            }
        }
        if (for_nibbles) write_halves(x, blocks);
        else write_turned(x, blocks);
    }
}
