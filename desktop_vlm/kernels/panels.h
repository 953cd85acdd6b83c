// A linear layer's inner loops for processors that do best by taking up a block of weights once, and passing many rows
// over it. Their totals are those of linear.c's own loop, to the bit. PANEL_ROWS is defined where there are such loops.
#pragma once

#include "bytes.h"
#include "operator.h"
#include "products.h"

enum {
    PANEL = 16, // outputs whose weights lie together
    LINE = 64,  // bytes: four inputs' weights for a panel, or in nibbles eight; and a line of the cache
    STEPS = BLOCK / 4,
};

#if defined __aarch64__ || defined __AMX_INT8__
#define PANEL_ROWS 48 // at most, at a time: their totals and a block of their codes stay in the first-level cache

typedef struct {
    const Block *blocks; // [groups, count, GROUP]
    int64_t count, rows;
    const uint8_t *weights; // [count, STEPS, PANEL, 4]
    const int8_t *factors;  // [count, 2, PANEL], or null for bytes
} Panel;

INLINE bool suits_panels(int64_t rows, bool in_nibbles);
INLINE void arrange_for_panels(Block *blocks, int64_t count); // a group's, once they are all written
INLINE void begin_panels(void), end_panels(void);             // on each thread
static void add_panel(Panel panel, float totals[PANEL_ROWS][PANEL]);

#ifdef __aarch64__
#include "panels_neon.h"
#else
#include "panels_amx.h"
#endif

INLINE void add_up_panel(Panel panel, float totals[PANEL_ROWS][PANEL]) {
    for (int64_t at = 0; at < pieces(panel.rows, GROUP) * GROUP * PANEL; at += LANES) store(*totals + at, all(0));
    add_panel(panel, totals);
}
#endif
