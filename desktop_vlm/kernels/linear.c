// Linear layers, with inputs in bytes and weights in bytes or nibbles. The weights are used as they lie in their file,
// so they are mapped and never copied.
//
// Inputs: x; weights; a scale for each output; with nibbles, a factor for each half block of each output; a bias if
// any; and for a norm its epsilon, its gain and its shift if any.
// A row's result is the same to the bit whatever rows come with it, and however many threads there are.
#include "bytes.h"
#include "operator.h"
#include "panels.h"
#include "products.h"

enum {
    BAND = 216 / GROUP,     // the most groups that share the same weights in one task
    TASK_WEIGHTS = 1 << 17, // bytes, for one group. With more there are fewer, so that threads finish together
    STREAMS = 4,            // a few rows wait on memory, and a core reads several places faster than one
};

typedef struct {
    const float *x, *scales, *bias;
    const uint8_t *weights; // [panels, blocks, STEPS, PANEL, 4]; in nibbles, each odd step lies above the one before
    const int8_t *factors;  // [panels, blocks, 2, PANEL], or null for bytes
    Block *bytes;           // [groups, blocks, GROUP]
    float *y;
    Prelude prelude;
    int64_t rows, inputs, outputs, blocks, groups, band, panel_bytes, outputs_a_task;
} Job;

// The tanh form, as (1 + tanh(u)) / 2 is sigmoid(2u).
INLINE Floats rough_gelu(Floats x) {
    const float to_bits = -1.59576912f * LOG2_E; // the first is 2 * sqrt(2 / pi)
    const Floats bits = x * fused(x * x, all(to_bits * 0.044715f), all(to_bits));
    return x / (all(1) + rough_power_of_two(lesser(greater(bits, all(-60)), all(60))));
}

// In a loop of its own, a GELU runs in the widest registers, and no step waits for the one before.
static void convert_activated(const Job *job, const float *row, Block *blocks) {
    float activated[STRETCH];
    for (int64_t start = 0; start < job->inputs; start += STRETCH, blocks += STRETCH / BLOCK * GROUP) {
        const int64_t count = least(STRETCH, job->inputs - start);
        int64_t at = 0;
        for (; at + LANES <= count; at += LANES) store(activated + at, rough_gelu(load(row + start + at)));
        if (at < count) store(activated + at, rough_gelu(load_first(row + start + at, count - at)));
        to_bytes(activated, count, &job->prelude, job->factors, blocks, GROUP);
    }
}

static void convert_group(void *shared, size_t group) {
    const Job *job = shared;
    const int64_t width = job->inputs * (job->prelude.kind == GATE ? 2 : 1);
    Block *blocks = job->bytes + group * job->blocks * GROUP;
    for (int64_t row = group * GROUP; row < least(job->rows, (group + 1) * GROUP); row++, blocks++)
        if (job->prelude.kind == GELU) convert_activated(job, job->x + row * width, blocks);
        else to_bytes(job->x + row * width, job->inputs, &job->prelude, job->factors, blocks, GROUP);
#ifdef PANEL_ROWS
    arrange_for_panels(job->bytes + group * job->blocks * GROUP, job->blocks);
#endif
}

INLINE Integers take(const uint8_t *weights, int step, bool in_nibbles) {
    if (!in_nibbles) return load_integers(weights + step * LINE);
    const Integers both = load_integers(weights + step / 2 * LINE);
    return (step % 2 ? both >> 4 : both) & all_integers(0x0F0F0F0F);
}

// Some rows of a group, by ACROSS outputs.
typedef struct {
    int64_t row, output;
    const uint8_t *prefetch; // meanwhile `lines` a block are fetched from here, so that memory and arithmetic overlap
    int64_t lines, apart;    // or, if they lie `apart`, from each of STREAMS places in turn
} Part;

INLINE void multiply(const Job *job, Part part, int rows, bool in_nibbles) {
    const Block *block = job->bytes + part.row / GROUP * job->blocks * GROUP + part.row % GROUP;
    float *y = job->y + part.row * job->outputs + part.output;
    const uint8_t *weights[2];
    const int8_t *factors[2];
    volatile Floats totals[GROUP][2]; // kept out of the registers
    UNROLLED for (int half = 0; half < 2; half++) {
        const int64_t at = part.output + (part.output + LANES < job->outputs ? half * LANES : 0);
        weights[half] = job->weights + at / PANEL * job->panel_bytes + at % PANEL * 4;
        if (in_nibbles) factors[half] = job->factors + at / PANEL * job->blocks * 2 * PANEL + at % PANEL;
        UNROLLED for (int row = 0; row < rows; row++) {
            totals[row][half] = all(0);
            __builtin_prefetch(y + row * job->outputs + half * LANES, 0, 2);
        }
    }
    const int sums_a_block = in_nibbles ? 2 : 1, steps = STEPS / sums_a_block;
    ROLLED for (int64_t index = 0; index < job->blocks; index++, block += GROUP) {
        ROLLED for (int line = 0; line < part.lines; line++, part.prefetch += LINE) {
            __builtin_prefetch(part.prefetch, 0, 2);
            if (part.apart)
                UNROLLED for (int i = 1; i < STREAMS; i++) __builtin_prefetch(part.prefetch + i * part.apart, 0, 2);
        }
        ROLLED for (int which = 0; which < sums_a_block; which++) {
            Integers sums[GROUP][2];
            UNROLLED for (int row = 0; row < rows; row++) {
                const Measure *measure = &block[row].measures[which];
                sums[row][0] = sums[row][1] = start_of(measure);
            }
            UNROLLED for (int step = 0; step < steps; step++) {
                const Integers low = take(weights[0], step, in_nibbles), high = take(weights[1], step, in_nibbles);
                UNROLLED for (int row = 0; row < rows; row++) {
                    const Integers codes = repeated(block[row].codes + 4 * (which * steps + step));
                    add_two_byte_products(sums[row], low, high, codes);
                }
            }
            Floats factor[2];
            UNROLLED for (int half = 0; half < 2; half++)
                factor[half] = in_nibbles ? load_bytes(factors[half]) : all(1);
            UNROLLED for (int row = 0; row < rows; row++) { // in the order in which their sums are ready
                const Floats scale = all(block[row].measures[which].scale);
                UNROLLED for (int half = 0; half < 2; half++)
                    totals[row][half] = fused(byte_sums(sums[row][half]) * factor[half], scale, totals[row][half]);
            }
            UNROLLED for (int half = 0; half < 2; half++) {
                weights[half] += steps * LINE / sums_a_block;
                if (in_nibbles) {
                    factors[half] += PANEL;
                    __builtin_prefetch(factors[half] + 4 * job->blocks * PANEL, 0, 2);
                }
            }
        }
    }
    UNROLLED for (int half = 0; half < 2; half++) {
        const int64_t at = part.output + LANES * half, left = job->outputs - at;
        const Floats scales = load_some(job->scales + at, left);
        const Floats bias = job->bias ? load_some(job->bias + at, left) : all(0);
        UNROLLED for (int row = 0; row < rows; row++)
            store_some(y + row * job->outputs + LANES * half, fused(totals[row][half], scales, bias), left);
    }
}

// Takes as many of `rows` as it has code for, and says how many.
INLINE int multiply_some(const Job *job, Part part, int64_t rows, bool in_nibbles) {
    switch (rows) {
    case 1: return multiply(job, part, 1, in_nibbles), 1;
    case 2: return multiply(job, part, 2, in_nibbles), 2;
    case 3: return multiply(job, part, 3, in_nibbles), 3;
    case 4: return multiply(job, part, 4, in_nibbles), 4;
    case 5: return multiply(job, part, 5, in_nibbles), 5;
    }
    if (GROUP > 6 && rows < GROUP) return multiply(job, part, 6, in_nibbles), 6;
    return multiply(job, part, GROUP, in_nibbles), GROUP;
}

#ifdef PANEL_ROWS
static void multiply_panel(const Job *job, int64_t top, int64_t rows, int64_t output) {
    _Alignas(64) float totals[PANEL_ROWS][PANEL];
    const int8_t *factors = job->factors ? job->factors + output * job->blocks * 2 : 0;
    const uint8_t *weights = job->weights + output / PANEL * job->panel_bytes;
    add_up_panel((Panel){job->bytes + top * job->blocks, job->blocks, rows, weights, factors}, totals);
    for (int64_t at = output; at < output + PANEL; at += LANES) {
        const int64_t left = job->outputs - at;
        const Floats scales = load_some(job->scales + at, left);
        const Floats bias = job->bias ? load_some(job->bias + at, left) : all(0);
        float *y = job->y + top * job->outputs + at;
        for (int64_t row = 0; row < rows; row++, y += job->outputs)
            store_some(y, fused(load(totals[row] + at - output), scales, bias), left);
    }
}
#endif

static void multiply_band(void *shared, size_t task) {
    const Job *job = shared;
    const int64_t across = pieces(job->outputs, job->outputs_a_task), start = task % across * job->outputs_a_task;
    const int64_t top = task / across * job->band, groups = least(job->band, job->groups - top);
#ifdef PANEL_ROWS
    if (suits_panels(job->rows, job->factors)) {
        const int64_t end = least(job->rows, (top + groups) * GROUP);
        begin_panels();
        for (int64_t output = start; output < least(job->outputs, start + job->outputs_a_task); output += PANEL)
            for (int64_t row = top * GROUP; row < end; row += PANEL_ROWS)
                multiply_panel(job, row, least(PANEL_ROWS, end - row), output);
        end_panels();
        return;
    }
#endif
    const int64_t each = job->panel_bytes * ACROSS / PANEL, streams = groups <= STREAMS ? STREAMS : 1;
    const int64_t lines = pieces(each / job->blocks / LINE, groups * streams), apart = streams > 1 ? each : 0;
    const int64_t share = each / streams, advance = share / groups;
    for (int64_t output = start; output < least(job->outputs, start + job->outputs_a_task); output += ACROSS) {
        const int64_t turn = streams > 1 ? output / ACROSS % STREAMS : 0; // past the end, a prefetch does nothing
        const uint8_t *prefetch = job->weights + (output / ACROSS - turn + streams) * each + turn * share;
        for (int64_t group = top; group < top + groups; group++, prefetch += advance) {
            const int64_t end = least(job->rows, (group + 1) * GROUP);
            for (Part part = {group * GROUP, output, prefetch, lines, apart}; part.row < end; part.lines = 0) {
                const int64_t rows = end - part.row;
                part.row += job->factors ? multiply_some(job, part, rows, true) : multiply_some(job, part, rows, false);
            }
        }
    }
}

static const char *run(Call *call, Prelude prelude) {
    Tensor x = input(call, 0);
    const Tensor weights = input(call, 1), scales = input(call, 2), factors = input(call, 3), bias = input(call, 4);
    if (!x.rank || !x.count || !scales.count) return "a linear layer has no input or no output";
    Job job = {.x = x.data, .scales = scales.data, .bias = bias.data, .weights = weights.data, .factors = factors.data,
               .prelude = prelude, .rows = x.count / x.width, .outputs = scales.count};
    job.groups = pieces(job.rows, GROUP);
    job.inputs = prelude.kind == GATE ? x.width / 2 : x.width, job.blocks = pieces(job.inputs, BLOCK);
    job.panel_bytes = job.blocks * STEPS * LINE / (factors.data ? 2 : 1);
    const int64_t panels = pieces(job.outputs, PANEL);
    if (!job.inputs || (prelude.kind == GATE && x.width % 2) || (bias.data && bias.count != job.outputs) ||
        weights.count != panels * job.panel_bytes || (factors.data && factors.count != panels * job.blocks * 2 * PANEL))
        return "a linear layer's weights do not fit its input";
    job.band = pieces(job.groups, pieces(job.groups, BAND)); // even, as a short one would wait for its weights
    job.outputs_a_task = pieces(TASK_WEIGHTS / least(job.band, 8), job.panel_bytes * ACROSS / PANEL) * ACROSS;
    x.shape[x.rank - 1] = job.outputs;
    job.y = output(call, 0, x.shape, x.rank).data;
    job.bytes = scratch(call, job.groups * job.blocks * GROUP * sizeof(Block));
    if (!job.y || !job.bytes) return "out of memory";
    share_out(call, convert_group, &job, job.groups);
    share_out(call, multiply_band, &job, pieces(job.groups, job.band) * pieces(job.outputs, job.outputs_a_task));
    return 0;
}

const char *linear(Call *call) { return run(call, (Prelude){.kind = NOTHING}); }
const char *gelu_linear(Call *call) { return run(call, (Prelude){.kind = GELU}); }
const char *gated_linear(Call *call) { return run(call, (Prelude){.kind = GATE}); }

const char *norm_linear(Call *call) {
    const Tensor x = input(call, 0), epsilon = input(call, 5), gain = input(call, 6), shift = input(call, 7);
    if (epsilon.count != 1 || gain.count != x.width || (shift.data && shift.count != x.width))
        return "a norm's weights do not fit its input";
    return run(call, (Prelude){NORM, gain.data, shift.data, *(float *)epsilon.data});
}
