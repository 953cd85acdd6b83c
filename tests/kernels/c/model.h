// In place of x86.h: what Intel's manual says that its instructions do, in plain C, for any number of lanes.
#pragma once

#define HAS_VNNI 1
#define EACH(count) for (int i = 0; i < (count); i++)

static int32_t within(int32_t x, int32_t most) { return x > most ? most : x < -most - 1 ? -most - 1 : x; }

INLINE Integers rounded(Floats x) { return __builtin_convertvector(__builtin_elementwise_roundeven(x), Integers); }
INLINE Floats greater(Floats a, Floats b) { return either(a > b, a, b); }
INLINE Floats lesser(Floats a, Floats b) { return either(a < b, a, b); }
INLINE Integers whole_sums(Integers sum) { return sum; }

INLINE Floats load_first(const float *from, int count) {
    Floats x = {};
    EACH(count) x[i] = from[i];
    return x;
}

INLINE void store_first(float *to, Floats x, int count) { EACH(count) to[i] = x[i]; }

INLINE Words as_words(Integers low, Integers high) {
    Words x;
    EACH(LANES) x[i] = within(low[i], 32767), x[LANES + i] = within(high[i], 32767);
    return x;
}

INLINE Bytes as_bytes(Integers a, Integers b, Integers c, Integers d) {
    const Integers parts[] = {a, b, c, d};
    Bytes x;
    EACH(4 * LANES) x[i] = within(parts[i / LANES][i % LANES], 127);
    return x;
}

INLINE Words byte_pair_sums(Bytes x) {
    Words sums;
    EACH(2 * LANES) sums[i] = x[2 * i] + x[2 * i + 1];
    return sums;
}

INLINE void add_byte_products(Integers *sum, Integers a, Integers b) {
    EACH(4 * LANES) ((uint32_t *)sum)[i / 4] += ((uint8_t *)&a)[i] * ((int8_t *)&b)[i];
}

INLINE void add_word_products(Integers *sum, Integers a, Integers b) {
    EACH(2 * LANES) ((uint32_t *)sum)[i / 2] += ((int16_t *)&a)[i] * ((int16_t *)&b)[i];
}

#ifdef __AMX_INT8__
// One thread's. Whatever would fault on the processor stops the program.
static struct {
    int rows, bytes;
    int8_t data[16][64];
} tiles[8];

static void require(bool condition) {
    if (!condition) __builtin_trap();
}

static void _tile_zero(int tile) {
    require(tiles[tile].rows);
    EACH(16 * 64) tiles[tile].data[i / 64][i % 64] = 0;
}

static void _tile_loadconfig(const void *from) {
    const uint8_t *bytes = from;
    require(bytes[0] == 1);
    EACH(64) require(!bytes[i] || !i || (i >= 16 && i < 32) || (i >= 48 && i < 56));
    EACH(8) {
        tiles[i].rows = bytes[48 + i], tiles[i].bytes = bytes[16 + 2 * i] + 256 * bytes[17 + 2 * i];
        require(tiles[i].rows <= 16 && tiles[i].bytes <= 64 && !tiles[i].rows == !tiles[i].bytes);
    }
}

static void _tile_release(void) { EACH(8) tiles[i].rows = tiles[i].bytes = 0; }

static void _tile_loadd(int tile, const void *from, int64_t stride) {
    _tile_zero(tile);
    for (int row = 0; row < tiles[tile].rows; row++)
        EACH(tiles[tile].bytes) tiles[tile].data[row][i] = ((const int8_t *)from)[row * stride + i];
}

static void _tile_stored(int tile, void *to, int64_t stride) {
    require(tiles[tile].rows);
    for (int row = 0; row < tiles[tile].rows; row++)
        EACH(tiles[tile].bytes) ((int8_t *)to)[row * stride + i] = tiles[tile].data[row][i];
}

static void _tile_dpbsud(int sums, int a, int b) {
    require(sums != a && sums != b && a != b && tiles[sums].rows && tiles[sums].rows == tiles[a].rows);
    require(tiles[a].bytes == 4 * tiles[b].rows && tiles[sums].bytes == tiles[b].bytes);
    for (int row = 0; row < tiles[sums].rows; row++)
        for (int step = 0; step < tiles[b].rows; step++)
            EACH(tiles[sums].bytes)
                ((int32_t *)tiles[sums].data[row])[i / 4] +=
                    tiles[a].data[row][4 * step + i % 4] * (uint8_t)tiles[b].data[step][i];
}
#endif
