// Linear layers in bytes. The weights are used as they lie in their file, so they are mapped and never copied.
//
// Inputs: x, weights, their scales, a bias if any; and for a norm its epsilon, its gain and its shift if any.
// A row's result is the same to the bit whatever rows come with it, and however many threads there are.
#include "bytes.h"
#include "operator.h"
#include "vectors.h"

enum {
    GROUP = 6,  // rows, and
    PANEL = 16, // outputs: their sums fill twelve of the sixteen registers
    LINE = 64,  // bytes: four inputs' weights for a panel, and a line of the cache
    STEPS = BLOCK / 4,
    BAND = 16,              // groups that go past a panel in one task; they stay in the second-level cache
    TASK_WEIGHTS = 1 << 17, // bytes
};

typedef struct {
    const float *x, *scales, *bias;
    const uint8_t *weights; // [panels, blocks, STEPS, PANEL, 4]
    Block *bytes;           // [groups, blocks, GROUP]
    float *y;
    Prelude prelude;
    int64_t rows, inputs, outputs, blocks, groups, panels, panels_a_task;
} Job;

static void convert_group(void *shared, size_t group) {
    const Job *job = shared;
    const int64_t width = job->inputs * (job->prelude.kind == GATE ? 2 : 1);
    Block *blocks = job->bytes + group * job->blocks * GROUP;
    for (int64_t row = group * GROUP; row < least(job->rows, (group + 1) * GROUP); row++)
        to_bytes(job->x + row * width, job->inputs, &job->prelude, blocks++, GROUP);
}

// In assembly, or the compiler regroups the sums and runs out of registers.
INLINE void add_products(Integers *sum, Integers weights, Integers codes) {
    Integers pairs;
    __asm__ volatile("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
                     : "+x"(*sum), "=&x"(pairs) : "x"(weights), "x"(codes));
}

// Meanwhile `lines` a block are fetched from `ahead`, so that waiting for memory overlaps with arithmetic.
INLINE void multiply(const Job *job, int64_t group, int64_t panel, int rows, const uint8_t *ahead, int64_t lines) {
    const uint8_t *weights = job->weights + panel * job->blocks * STEPS * LINE;
    const Block *block = job->bytes + group * job->blocks * GROUP;
    volatile Floats totals[GROUP][2]; // kept out of the registers
    UNROLLED for (int row = 0; row < rows; row++) totals[row][0] = all(0), totals[row][1] = all(0);
    for (int64_t left = job->blocks; left; left--, block += GROUP, weights += STEPS * LINE) {
        ROLLED for (int64_t line = 0; line < lines; line++, ahead += LINE) __builtin_prefetch(ahead, 0, 2);
        Integers sums[GROUP][2];
        UNROLLED for (int row = 0; row < rows; row++) sums[row][0] = sums[row][1] = repeated(block[row].starts);
        UNROLLED for (int step = 0; step < STEPS; step++) {
            const Integers low = load_integers(weights + step * LINE), high = load_integers(weights + step * LINE + 32);
            UNROLLED for (int row = 0; row < rows; row++) {
                const Integers codes = repeated(block[row].codes + 4 * step);
                add_products(&sums[row][0], low, codes);
                add_products(&sums[row][1], high, codes);
            }
        }
        UNROLLED for (int row = 0; row < rows; row++) {
            UNROLLED for (int half = 0; half < 2; half++) {
                const Floats both_runs = _mm256_cvtepi32_ps(_mm256_madd_epi16(sums[row][half], _mm256_set1_epi16(1)));
                totals[row][half] = fused(both_runs, all(block[row].scale), totals[row][half]);
            }
        }
    }
    UNROLLED for (int half = 0; half < 2; half++) {
        const int64_t at = panel * PANEL + 8 * half, left = job->outputs - at;
        const Floats scales = load_some(job->scales + at, left);
        const Floats bias = job->bias ? load_some(job->bias + at, left) : all(0);
        float *y = job->y + group * GROUP * job->outputs + at;
        UNROLLED for (int row = 0; row < rows; row++)
            store_some(y + row * job->outputs, fused(totals[row][half], scales, bias), left);
    }
}

static void multiply_part(void *shared, size_t task) {
    const Job *job = shared;
    const int64_t across = pieces(job->panels, job->panels_a_task), panel_bytes = job->blocks * STEPS * LINE;
    const int64_t top = task / across * BAND, groups = least(BAND, job->groups - top), lines = pieces(STEPS, groups);
    const int64_t start = task % across * job->panels_a_task;
    for (int64_t panel = start; panel < least(job->panels, start + job->panels_a_task); panel++) {
        const uint8_t *ahead = job->weights + (panel + 1) * panel_bytes; // past the end, a prefetch does nothing
        for (int64_t group = top; group < top + groups; group++, ahead += panel_bytes / groups) {
            switch (job->rows - group * GROUP) {
            case 1: multiply(job, group, panel, 1, ahead, lines); break;
            case 2: multiply(job, group, panel, 2, ahead, lines); break;
            case 3: multiply(job, group, panel, 3, ahead, lines); break;
            case 4: multiply(job, group, panel, 4, ahead, lines); break;
            case 5: multiply(job, group, panel, 5, ahead, lines); break;
            default: multiply(job, group, panel, GROUP, ahead, lines);
            }
        }
    }
}

static const char *run(Call *call, Prelude prelude) {
    Tensor x = input(call, 0);
    const Tensor weights = input(call, 1), scales = input(call, 2), bias = input(call, 3);
    if (!x.rank || !x.count || !scales.count) return "a linear layer has no input or no output";
    Job job = {.x = x.data, .scales = scales.data, .bias = bias.data, .weights = weights.data, .prelude = prelude};
    job.rows = x.count / x.width, job.groups = pieces(job.rows, GROUP);
    job.inputs = prelude.kind == GATE ? x.width / 2 : x.width, job.blocks = pieces(job.inputs, BLOCK);
    job.outputs = scales.count, job.panels = pieces(job.outputs, PANEL);
    if (!job.inputs || (prelude.kind == GATE && x.width % 2) || (bias.data && bias.count != job.outputs) ||
        weights.count != job.panels * job.blocks * STEPS * LINE)
        return "a linear layer's weights do not fit its input";
    job.panels_a_task = pieces(TASK_WEIGHTS, job.blocks * STEPS * LINE);
    x.shape[x.rank - 1] = job.outputs;
    job.y = output(call, 0, x.shape, x.rank).data;
    job.bytes = scratch(call, 1, job.groups * job.blocks * GROUP * sizeof(Block));
    if (!job.y || !job.bytes) return "out of memory";
    share_out(call, convert_group, &job, job.groups);
    share_out(call, multiply_part, &job, pieces(job.groups, BAND) * pieces(job.panels, job.panels_a_task));
    return 0;
}

const char *linear(Call *call) { return run(call, (Prelude){.kind = NOTHING}); }
const char *gelu_linear(Call *call) { return run(call, (Prelude){.kind = GELU}); }
const char *gated_linear(Call *call) { return run(call, (Prelude){.kind = GATE}); }

const char *norm_linear(Call *call) {
    const Tensor x = input(call, 0), epsilon = input(call, 4), gain = input(call, 5), shift = input(call, 6);
    if (epsilon.count != 1 || gain.count != x.width || (shift.data && shift.count != x.width))
        return "a norm's weights do not fit its input";
    return run(call, (Prelude){NORM, gain.data, shift.data, *(float *)epsilon.data});
}
