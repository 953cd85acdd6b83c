#include "bytes.h"

#include "vectors.h"

static_assert(LANES == 8, "the order of this file's sums must be the same in every library");

enum { VECTORS = BLOCK / 8 };

// Eight times the orthonormal transform. Signs are mixed first, or what all inputs share would gather in one place:
// input 8 * i + lane changes sign if i & lane has an odd number of bits, which the steps across vectors do in passing.
// Gives the most that a neighbouring pair's magnitudes add up to, in some lane.
INLINE Floats turn(Floats x[VECTORS]) {
    const Floats signs[] = {{1, -1, 1, -1, 1, -1, 1, -1}, {1, 1, -1, -1, 1, 1, -1, -1}, {1, 1, 1, 1, -1, -1, -1, -1}};
    UNROLLED for (int bit = 0; bit < 3; bit++) {
        UNROLLED for (int i = 0; i < VECTORS; i++) {
            if (i & 1 << bit) continue;
            const Floats own = x[i], other = x[i + (1 << bit)];
            x[i] = fused(other, signs[bit], own), x[i + (1 << bit)] = fused(-other, signs[bit], own);
        }
    }
    Floats peak = all(0);
    UNROLLED for (int i = 0; i < VECTORS; i++) {
        x[i] = fused(x[i], signs[2], swap_4(x[i]));
        x[i] = fused(x[i], signs[1], swap_2(x[i]));
        peak = greater(peak, magnitude(x[i])); // |a + b| + |a - b| is twice the greater of |a| and |b|
        x[i] = fused(x[i], signs[0], swap_1(x[i]));
    }
    return peak + peak;
}

// The finest step at which, even after rounding, no run is too long and no pair adds up to over 128. Such a pair times
// weights of 255 would saturate. Not a number if any input is not, so that the fault shows in the result.
INLINE float step_for(Floats squares, Floats pairs) {
    squares += swap_4(squares);
    squares += swap_1(squares);
    const Floats for_pairs = greater(all(1e-15f), pairs * all(1 / 127.0f)); // below that, squares would vanish
    return greatest(greater(for_pairs, roots(squares) * all(1 / (RUN_LENGTH - RUN_ROUNDING))));
}

// Half a block. Gives the sums of its neighbouring pairs.
INLINE Words write_codes(const Floats x[VECTORS / 2], float to_code, int8_t *to) {
    Integers whole[4];
    UNROLLED for (int i = 0; i < 4; i++) whole[i] = rounded(x[i] * all(to_code));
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

// Each stage has a loop of its own, so that one block's long wait for its step overlaps with the next one's.
static void write_turned(Floats (*stretch)[VECTORS], int64_t count, Block *blocks, int64_t stride) {
    Floats squares[STRETCH / BLOCK], pairs[STRETCH / BLOCK];
    float steps[STRETCH / BLOCK], to_codes[STRETCH / BLOCK];
    ROLLED for (int64_t index = 0; index < count; index++) {
        Floats x[VECTORS], sums[2] = {};
        UNROLLED for (int i = 0; i < VECTORS; i++) x[i] = stretch[index][i];
        pairs[index] = turn(x);
        UNROLLED for (int i = 0; i < VECTORS; i++) stretch[index][i] = x[i];
        UNROLLED for (int i = 0; i < VECTORS; i++) sums[i % 2] = fused(x[i], x[i], sums[i % 2]);
        squares[index] = sums[0] + sums[1];
    }
    ROLLED for (int64_t index = 0; index < count; index++)
        to_codes[index] = 1 / (steps[index] = step_for(squares[index], pairs[index]));
    ROLLED for (int64_t index = 0; index < count; index++, blocks += stride) {
        const Words low = write_codes(stretch[index], to_codes[index], blocks->codes);
        const Words high = write_codes(stretch[index] + 4, to_codes[index], blocks->codes + 32);
        blocks->measures[0] = measure(low + high, 128, steps[index] / 8);
    }
}

// Nibbles are too small to overflow a sum, so the codes take their whole range.
INLINE void write_halves(const Floats x[VECTORS], Block *block) {
    UNROLLED for (int half = 0; half < 2; half++, x += 4) {
        Floats peak = all(1e-15f), probe = all(0); // which becomes not a number if any input is not finite
        UNROLLED for (int i = 0; i < 4; i++) peak = greater(peak, magnitude(x[i])), probe = fused(x[i], all(0), probe);
        const float step = greatest(peak) / 127;
        block->measures[half] = measure(write_codes(x, 1 / step, block->codes + 32 * half), 8, step + total(probe));
    }
}

// The mean of a row's distances from `centre`, or of their squares. In four sums, which can run side by side.
INLINE float moment(const float *row, int64_t width, float centre, bool squared) {
    Floats sums[4] = {};
    int64_t at = 0;
    for (; at + 32 <= width; at += 32) {
        UNROLLED for (int i = 0; i < 4; i++) {
            const Floats x = load(row + at + 8 * i) - all(centre);
            sums[i] = squared ? fused(x, x, sums[i]) : sums[i] + x;
        }
    }
    for (; at < width; at += 8) {
        const Floats x = either(first(width - at), load_some(row + at, width - at) - all(centre), all(0));
        sums[0] += squared ? x * x : x;
    }
    return total((sums[0] + sums[1]) + (sums[2] + sums[3])) / width;
}

typedef struct {
    const float *values;
    int64_t width;
    Prelude prelude;
    float mean, to_unit;
} Row;

// A block's inputs, after the prelude. Those that are not `left` are zeros.
INLINE void prepare(Row row, int64_t start, int64_t left, Floats x[VECTORS]) {
#define EACH(value) UNROLLED for (int i = 0; i < VECTORS; i++) x[i] = value
#define OF(array) load_some((array) + start + 8 * i, left - 8 * i)
    if (row.prelude.kind == GATE) EACH(times_sigmoid(OF(row.values), OF(row.values)) * OF(row.values + row.width));
    else if (row.prelude.kind != NORM) EACH(OF(row.values));
    else if (!row.prelude.shift) EACH(OF(row.values) * all(row.to_unit) * OF(row.prelude.gain));
    else EACH(fused((OF(row.values) - all(row.mean)) * all(row.to_unit), OF(row.prelude.gain), OF(row.prelude.shift)));
}

void to_bytes(const float *values, int64_t width, const Prelude *prelude, bool for_nibbles, Block *blocks,
              int64_t stride) {
    Row row = {values, width, *prelude, prelude->shift ? moment(values, width, 0, false) : 0, 1};
    if (prelude->kind == NORM) row.to_unit = 1 / root(moment(values, width, row.mean, true) + prelude->epsilon);
    for (int64_t start = 0; start < width; blocks += STRETCH / BLOCK * stride) {
        Floats stretch[STRETCH / BLOCK][VECTORS];
        int64_t count = 0;
        for (; count < STRETCH / BLOCK && start < width; count++, start += BLOCK)
            if (start + BLOCK <= width) prepare(row, start, BLOCK, stretch[count]);
            else prepare(row, start, width - start, stretch[count]);
        if (!for_nibbles) write_turned(stretch, count, blocks, stride);
        else ROLLED for (int64_t i = 0; i < count; i++) write_halves(stretch[i], blocks + i * stride);
    }
}
