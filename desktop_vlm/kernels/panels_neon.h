// panels.h on Arm. Sixteen registers hold a block's weights for four outputs, so making them signed, and reordering
// them for i8mm, is paid for once for all the rows.
#pragma once

static_assert(GROUP % 2 == 0 && PANEL_ROWS % GROUP == 0);

INLINE bool suits_panels(int64_t, bool) { return true; }
INLINE void begin_panels(void) {}
INLINE void end_panels(void) {}

#ifdef __ARM_FEATURE_MATMUL_INT8
enum { FEWEST_ROWS = 2 };

// Two rows take turns, eight codes each: their first halves in the first row's place, and the rest in the second's.
INLINE void arrange_for_panels(Block *blocks, int64_t count) {
    for (Block *pair = blocks; pair < blocks + count * GROUP; pair += 2) {
        int8x16_t codes[2][4];
        UNROLLED for (int i = 0; i < 8; i++) codes[i / 4][i % 4] = vld1q_s8(pair[i / 4].codes + i % 4 * 16);
        UNROLLED for (int i = 0; i < 4; i++) {
            vst1q_s8(pair[i / 2].codes + i % 2 * 32, vzip1q_s64(codes[0][i], codes[1][i]));
            vst1q_s8(pair[i / 2].codes + i % 2 * 32 + 16, vzip2q_s64(codes[0][i], codes[1][i]));
        }
    }
}

// Two steps become eight inputs' weights for the first two outputs, and for the other two.
INLINE void hold(int8x16_t held[2], int8x16_t even, int8x16_t odd) {
    held[0] = vzip1q_s32(even, odd), held[1] = vzip2q_s32(even, odd);
}

INLINE void sum_steps(const Block *block, int rows, const int8x16_t held[STEPS], int start, int end, int32x4_t sums[]) {
    int32x4_t squares[GROUP] = {}; // two rows by two outputs
    UNROLLED for (int step = start; step < end; step += 2) {
        UNROLLED for (int row = 0; row < rows; row += 2) {
            __asm__ volatile("smmla %0.4s, %2.16b, %3.16b\n\tsmmla %1.4s, %2.16b, %4.16b"
                             : "+&w"(squares[row]), "+w"(squares[row + 1])
                             : "w"(vld1q_s8(block[row + step / 8].codes + step % 8 * 8)), "w"(held[step]),
                               "w"(held[step + 1]));
        }
    }
    UNROLLED for (int row = 0; row < rows; row += 2) {
        sums[row] = vzip1q_s64(squares[row], squares[row + 1]);
        sums[row + 1] = vzip2q_s64(squares[row], squares[row + 1]);
    }
}
#else
enum { FEWEST_ROWS = 1 };

INLINE void arrange_for_panels(Block *, int64_t) {}
INLINE void hold(int8x16_t held[2], int8x16_t even, int8x16_t odd) { held[0] = even, held[1] = odd; }

INLINE void sum_steps(const Block *block, int rows, const int8x16_t held[STEPS], int start, int end, int32x4_t sums[]) {
    int8x16_t codes[GROUP];
    UNROLLED for (int row = 0; row < rows; row++) sums[row] = vdupq_n_s32(0);
    UNROLLED for (int step = start; step < end; step++) {
        UNROLLED for (int row = 0; row < rows; row++) {
            if (step % 4 == 0) codes[row] = vld1q_s8(block[row].codes + 4 * step);
            __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[%3]"
                             : "+w"(sums[row])
                             : "w"(held[step]), "w"(codes[row]), "i"(step % 4));
        }
    }
}
#endif

// Nibbles are held in the upper half of a byte, and so are sixteen times too large.
INLINE void add_rows(const Block *block, int rows, const int8x16_t held[STEPS], const float32x4_t factors[2],
                     float *total, bool in_nibbles) {
    const int parts = in_nibbles ? 2 : 1;
    UNROLLED for (int part = 0; part < parts; part++) {
        int32x4_t sums[GROUP];
        __asm__ volatile("" : : "r"(total) : "memory"); // or both parts wait in registers, and weights are spilt
        sum_steps(block, rows, held, part * STEPS / parts, (part + 1) * STEPS / parts, sums);
        UNROLLED for (int row = 0; row < rows; row++) {
            const float32x4_t sum =
                in_nibbles ? vcvtq_n_f32_s32(sums[row], 4) * factors[part] : vcvtq_f32_s32(sums[row]);
            float *at = total + row * PANEL;
            vst1q_f32(at, vfmaq_n_f32(vld1q_f32(at), sum, block[row].measures[part].scale));
        }
    }
}

// A block, by four outputs.
INLINE void add_quarter(Panel panel, int output, float totals[PANEL_ROWS][PANEL], bool in_nibbles) {
    int8x16_t held[STEPS];
    UNROLLED for (int step = 0; step < STEPS; step += 2) {
        const uint8_t *line = panel.weights + (in_nibbles ? step / 2 : step) * LINE + 4 * output;
        const uint8x16_t stored = vld1q_u8(line) ^ (uint8_t)(in_nibbles ? 0x88 : 0x80);
        if (in_nibbles) hold(held + step, stored << 4, stored & 0xF0);
        else hold(held + step, stored, vld1q_u8(line + LINE) ^ 0x80);
    }
    typedef int8_t Four __attribute__((vector_size(4), aligned(1)));
    float32x4_t factors[2];
    UNROLLED for (int part = 0; part < 2 * in_nibbles; part++)
        factors[part] = __builtin_convertvector(*(const Four *)(panel.factors + part * PANEL + output), float32x4_t);
    int64_t row = 0;
    ROLLED for (; row + GROUP <= panel.rows; row += GROUP, panel.blocks += panel.count * GROUP)
        add_rows(panel.blocks, GROUP, held, factors, totals[row] + output, in_nibbles);
    ROLLED for (; row < panel.rows; row += FEWEST_ROWS, panel.blocks += FEWEST_ROWS)
        add_rows(panel.blocks, FEWEST_ROWS, held, factors, totals[row] + output, in_nibbles);
}

INLINE void add_blocks(Panel panel, float totals[PANEL_ROWS][PANEL], bool in_nibbles) {
    const int bytes = STEPS * LINE / (in_nibbles ? 2 : 1), ahead = 4096;
    for (int64_t index = 0; index < panel.count; index++, panel.blocks += GROUP, panel.weights += bytes) {
        UNROLLED for (int at = 0; at < bytes; at += LINE) __builtin_prefetch(panel.weights + ahead + at, 0, 2);
        ROLLED for (int output = 0; output < PANEL; output += 4) add_quarter(panel, output, totals, in_nibbles);
        if (in_nibbles) panel.factors += 2 * PANEL;
    }
}

static void add_panel(Panel panel, float totals[PANEL_ROWS][PANEL]) {
    if (panel.factors) add_blocks(panel, totals, true);
    else add_blocks(panel, totals, false);
}
