// panels.h with Intel's AMX. A block's weights for a panel are one tile just as they lie, and a group's codes another.
// Each block has scales of its own, so its sums are stored and scaled in vectors while the tiles take the next.
#pragma once

static_assert(LANES == PANEL && PANEL_ROWS == 4 * GROUP);

// Tiles 0 to 3 hold the groups' sums; 4 and 5 take turns to hold their codes; and 6 holds the weights.
#define EACH_GROUP(f) f(0, 4) f(1, 5) f(2, 4) f(3, 5)

static const struct {
    uint8_t palette, first_row, reserved[14];
    uint16_t bytes[16];
    uint8_t rows[16];
} TILES = {.palette = 1,
           .bytes = {64, 64, 64, 64, 64, 64, 64},
           .rows = {GROUP, GROUP, GROUP, GROUP, GROUP, GROUP, STEPS}};

INLINE bool suits_panels(int64_t rows, bool in_nibbles) { return rows >= GROUP && !in_nibbles; }
INLINE void arrange_for_panels(Block *, int64_t) {}
INLINE void begin_panels(void) { _tile_loadconfig(&TILES); }
INLINE void end_panels(void) { _tile_release(); }

INLINE void start_block(Panel panel, int64_t index) {
    const uint8_t *weights = panel.weights + index * STEPS * LINE;
    UNROLLED for (int step = 0; step < STEPS; step++) __builtin_prefetch(weights + (4 * STEPS + step) * LINE, 0, 2);
    _tile_loadd(6, weights, LINE);
#define MULTIPLY(group, tile)                                                                                         \
    if (group * GROUP < panel.rows) {                                                                                 \
        _tile_zero(group);                                                                                            \
        _tile_loadd(tile, panel.blocks[(group * panel.count + index) * GROUP].codes, sizeof(Block));                  \
        _tile_dpbsud(group, tile, 6);                                                                                 \
    }
    EACH_GROUP(MULTIPLY)
}

static void add_panel(Panel panel, float totals[PANEL_ROWS][PANEL]) {
    Integers sums[PANEL_ROWS];
    start_block(panel, 0);
    for (int64_t index = 0; index < panel.count; index++) {
#define STORE(group, tile)                                                                                            \
    if (group * GROUP < panel.rows) _tile_stored(group, sums + group * GROUP, sizeof *sums);
        EACH_GROUP(STORE)
        if (index + 1 < panel.count) start_block(panel, index + 1);
        const Block *blocks = panel.blocks + index * GROUP;
        ROLLED for (int64_t top = 0; top < panel.rows; top += GROUP, blocks += panel.count * GROUP) {
            UNROLLED for (int row = 0; row < GROUP; row++) {
                const Measure *measure = blocks[row].measures;
                const Floats sum = to_floats(sums[top + row] + measure->start);
                store(totals[top + row], fused(sum, all(measure->scale), load(totals[top + row])));
            }
        }
    }
}
