// An encoder's attention, in bytes. Both of its products keep to the runs that bytes.h explains.
//
// Inputs: queries, keys and values side by side, [batch, positions, 3 * width]; the number of heads.
// Each query has a lane to itself, so the softmax never works across lanes. ACROSS queries at a time are scored against
// a span of keys, so their scores never leave the first-level cache.
#include "bytes.h"
#include "operator.h"
#include "products.h"

// Or the compiler keeps the caller's constants in registers that the sums need.
#define APART static __attribute__((noinline))

enum { SPAN = BLOCK, STEPS = BLOCK / 4, MOST_BLOCKS = 2, LARGEST_HEAD = MOST_BLOCKS * BLOCK, QUERIES_A_TASK = 128 };
enum { ODDS_LENGTH = 255, VALUE_LENGTH = 128 }; // of their runs
enum { BATCH = STRETCH / BLOCK };               // positions that are converted together
enum { CHUNK = 16 };                            // the last span is padded to a multiple of so many keys

// A span of keys and values, by a block of a head's channels.
typedef struct {
    _Alignas(64) Block keys[SPAN];
    int32_t values[STEPS][BLOCK]; // four positions' codes together
    float value_steps[BLOCK];
    int32_t value_starts[BYTE_BIAS ? BLOCK : 0]; // what a channel's sum lacks, for the bias of the odds
} Span;

// One task's.
typedef struct {
    _Alignas(64) Integers queries[MOST_BLOCKS][STEPS][2], odds[STEPS][2];
    Floats to_bits[MOST_BLOCKS][2], scores[SPAN][2];
    // The softmax so far. Scores are in bits, and `weight` and `result` are relative to the `best` of them.
    Floats best[2], weight[2], result[LARGEST_HEAD][2];
    Floats kept[2], added[2]; // what the result so far and the newest span's are multiplied by
    Block converted[ACROSS];
} Scratch;

typedef struct {
    const float *qkv;
    float *y;
    Span *packed; // [batch * heads, spans, blocks]
    Scratch *scratches;
    float (*means)[LARGEST_HEAD]; // of each head's values
    int64_t positions, heads, size, spans, blocks;
} Job;

// Of a head's first query. Its keys lie one width further on, and its values two.
static const float *source(const Job *job, int64_t head) {
    return job->qkv + (head / job->heads * job->positions * 3 * job->heads + head % job->heads) * job->size;
}

// One block of the channels of some positions, less `centre`. `count` is BATCH at most.
static void convert(const float *from, int64_t stride, int64_t count, int64_t channels, const float *centre,
                    Block *to) {
    float rows[STRETCH];
    for (int64_t row = 0; row < count; row++)
        UNROLLED for (int at = 0; at < BLOCK; at += LANES)
            store(rows + row * BLOCK + at, load_some(from + row * stride + at, channels - at) - load(centre + at));
    to_bytes(rows, count * BLOCK, &(Prelude){.kind = NOTHING}, false, to, 1);
}

// Of one block of channels. It is taken out of keys and values, to leave more digits for the rest: the keys' adds the
// same to each of a query's scores, and the values' is put back at the end.
static void find_mean(const Job *job, const float *from, int64_t channels, float mean[BLOCK]) {
    Floats sums[BLOCK / LANES] = {};
    for (int64_t position = 0; position < job->positions; position++, from += 3 * job->heads * job->size)
        UNROLLED for (int at = 0; at < BLOCK; at += LANES) sums[at / LANES] += load_some(from + at, channels - at);
    UNROLLED for (int at = 0; at < BLOCK; at += LANES) store(mean + at, sums[at / LANES] / all(job->positions));
}

static void pack_keys(const Job *job, const float *keys, int64_t channels, Span *spans) {
    const int64_t stride = 3 * job->heads * job->size;
    float mean[BLOCK];
    find_mean(job, keys, channels, mean);
    for (int64_t start = 0; start < job->positions; start += BATCH) {
        Block *to = spans[start / SPAN * job->blocks].keys + start % SPAN;
        convert(keys + start * stride, stride, least(BATCH, job->positions - start), channels, mean, to);
    }
}

// What the longer of two runs must be divided by, given their squares, to be no longer than `length` once rounded.
INLINE Floats step_for(const Floats squares[2], int length) {
    const Floats longest = greater(all(1e-30f), greater(squares[0], squares[1]));
    return fused(roots(longest), all(1 / (length - RUN_ROUNDING)), squares[0] * all(0)); // not a number, if either is
}

// Each channel of each span has its own step, so a large one does not drown the others.
INLINE void pack_values(const float *values, int64_t stride, int64_t positions, int64_t channels, const float *mean,
                        Span *span) {
#define VALUE(i)                                                                                                       \
    (position + i >= positions ? all(0)                                                                                \
                               : load_some(values + (position + i) * stride + at, channels - at) - load(mean + at))
    Floats squares[BLOCK / LANES][2] = {}, to_codes[BLOCK / LANES];
    ROLLED for (int position = 0; position < positions; position += 4) {
        ROLLED for (int at = 0; at < BLOCK; at += LANES)
            UNROLLED for (int i = 0; i < 4; i++) squares[at / LANES][i / 2] += VALUE(i) * VALUE(i);
    }
    ROLLED for (int at = 0; at < BLOCK; at += LANES) {
        const Floats step = step_for(squares[at / LANES], VALUE_LENGTH);
        store(span->value_steps + at, step), to_codes[at / LANES] = all(1) / step;
    }
    ROLLED for (int position = 0; position < SPAN; position += 4) {
        ROLLED for (int at = 0; at < BLOCK; at += LANES) {
            Unsigned codes = {};
            UNROLLED for (int i = 0; i < 4; i++)
                codes |= ((Unsigned)rounded(VALUE(i) * to_codes[at / LANES]) & 0xFF) << 8 * i;
            store_integers(span->values[position / 4] + at, codes);
        }
    }
    for (int at = 0; BYTE_BIAS && at < BLOCK; at += LANES) {
        Integers lack = {};
        for (int step = 0; step < STEPS; step++) {
            const Integers pairs = byte_pair_sums(load_integers(span->values[step] + at));
            lack += (pairs >> 16) + ((Integers)((Unsigned)pairs << 16) >> 16);
        }
        store_integers(span->value_starts + at, lack * BYTE_BIAS);
    }
}

static void pack_head(void *shared, size_t head) {
    const Job *job = shared;
    const int64_t size = job->size, width = job->heads * size;
    const float *keys = source(job, head) + width, *values = keys + width;
    Span *span = job->packed + head * job->spans * job->blocks;
    float *mean = job->means[head];
    for (int64_t at = 0; at < size; at += BLOCK) {
        pack_keys(job, keys + at, size - at, span + at / BLOCK);
        find_mean(job, values + at, size - at, mean + at);
    }
    for (int64_t start = 0; start < job->positions; start += SPAN, values += SPAN * 3 * width) {
        const int64_t count = least(SPAN, job->positions - start);
        for (int64_t at = 0; at < size; at += BLOCK, span++)
            if (count == SPAN && at + BLOCK <= size) pack_values(values + at, 3 * width, SPAN, BLOCK, mean + at, span);
            else pack_values(values + at, 3 * width, count, size - at, mean + at, span);
    }
}

// Adds to `sums` the products of `rows` of signed codes with `steps` of `lanes`. Distances are in bytes.
INLINE void multiply(const void *codes, int rows, int row_distance, int step_distance, const Integers lanes[][2],
                     int steps, Integers sums[GROUP][2]) {
    UNROLLED for (int step = 0; step < steps; step++) {
        const Integers low = lanes[step][0], high = lanes[step][1];
        UNROLLED for (int row = 0; row < rows; row++) {
            const Integers four = repeated((const char *)codes + row * row_distance + step * step_distance);
            add_two_byte_products(sums[row], low, high, four);
        }
    }
}

INLINE void score_some(Scratch *work, const Block *keys, int64_t block, int64_t top, int rows) {
    static const Floats NONE[GROUP][2] = {};
    const Floats(*earlier)[2] = block ? (const Floats(*)[2])work->scores + top : NONE;
    Integers sums[GROUP][2];
    UNROLLED for (int row = 0; row < rows; row++) sums[row][0] = sums[row][1] = start_of(keys[top + row].measures);
    multiply(keys[top].codes, rows, sizeof(Block), 4, work->queries[block], STEPS, sums);
    UNROLLED for (int row = 0; row < rows; row++) {
        const Floats scale = all(keys[top + row].measures[0].scale);
        UNROLLED for (int half = 0; half < 2; half++) {
            const Floats product = byte_sums(sums[row][half]) * scale;
            work->scores[top + row][half] = fused(product, work->to_bits[block][half], earlier[row][half]);
        }
    }
}

// Keys that are not there may be scored too, whatever their memory holds.
APART void score_group(Scratch *work, const Block *keys, int64_t block, int64_t top) {
    if (top + GROUP <= SPAN) score_some(work, keys, block, top, GROUP);
    else score_some(work, keys, block, top, SPAN % GROUP);
}

// A span's odds have a step of their own, so a span that matters little still keeps its digits.
INLINE void weigh(Scratch *work, int half, int64_t keys) {
    Floats(*scores)[2] = work->scores, peaks[4], squares[2] = {};
    UNROLLED for (int i = 0; i < 4; i++) peaks[i] = scores[i][half];
    ROLLED for (int key = 0; key < keys; key += CHUNK)
        UNROLLED for (int i = 0; i < CHUNK; i++) peaks[i % 4] = greater(peaks[i % 4], scores[key + i][half]);
    const Floats best = greater(greater(peaks[0], peaks[1]), greater(peaks[2], peaks[3]));
    ROLLED for (int key = 0; key < keys; key += 8) {
        UNROLLED for (int i = 0; i < 8; i++) {
            const Floats odds = rough_power_of_two(greater(scores[key + i][half] - best, all(-20)));
            scores[key + i][half] = odds;
            squares[i / 2 % 2] = fused(odds, odds, squares[i / 2 % 2]);
        }
    }
    const Floats step = step_for(squares, ODDS_LENGTH), to_code = all(1) / step;
    Integers sum = all_integers(BYTE_BIAS * keys);
    ROLLED for (int key = 0; key < keys; key += CHUNK) {
        UNROLLED for (int four = 0; four < CHUNK; four += 4) {
            Unsigned codes = rounded(scores[key + four][half] * to_code);
            UNROLLED for (int i = 1; i < 4; i++) // adding 2 ** 23 rounds, and leaves the integer in the low bits
                codes |= (Unsigned)fused(scores[key + four + i][half], to_code, all(0x1p23f)) << 8 * i;
            add_byte_products(&sum, work->odds[key / 4 + four / 4][half] = codes, all_integers(0x01010101));
        }
    }
    const Floats overall = greater(work->best[half], best);
    work->kept[half] = power_of_two(greater(work->best[half] - overall, all(-60)));
    work->added[half] = power_of_two(greater(best - overall, all(-60))) * step;
    work->weight[half] = fused(byte_sums(sum), work->added[half], work->weight[half] * work->kept[half]);
    work->best[half] = overall;
}

INLINE void mix_some(Scratch *work, const Span *span, Floats result[][2], int64_t top, int rows, int64_t keys) {
    Integers sums[GROUP][2];
    UNROLLED for (int row = 0; row < rows; row++)
        sums[row][0] = sums[row][1] = all_integers(BYTE_BIAS ? span->value_starts[top + row] : 0);
    ROLLED for (int64_t step = 0; step < keys / 4; step += CHUNK / 4)
        multiply(span->values[step] + top, rows, 4, sizeof *span->values, work->odds + step, CHUNK / 4, sums);
    UNROLLED for (int i = 0; i < 2 * rows; i++) {
        Floats *sum = &result[top + i / 2][i % 2];
        const Floats product = byte_sums(sums[i / 2][i % 2]) * all(span->value_steps[top + i / 2]);
        *sum = fused(product, work->added[i % 2], *sum * work->kept[i % 2]);
    }
}

APART void mix(Scratch *work, const Span *span, Floats result[][2], int64_t channels, int64_t keys) {
    ROLLED for (int64_t top = 0; top < channels; top += GROUP)
        if (top + GROUP <= BLOCK) mix_some(work, span, result, top, GROUP, keys);
        else mix_some(work, span, result, top, BLOCK % GROUP, keys);
}

static void begin(const Job *job, const float *queries, int64_t count, const Span *spans, Scratch *work) {
    static const float ZEROS[BLOCK] = {};
    const int64_t stride = 3 * job->heads * job->size;
    work->best[0] = work->best[1] = all(-3e38f), work->weight[0] = work->weight[1] = all(0);
    for (int block = 0; block < job->blocks; block++, queries += BLOCK) {
        for (int64_t top = 0; top < count; top += BATCH)
            convert(queries + top * stride, stride, least(BATCH, count - top), job->size - block * BLOCK, ZEROS,
                    work->converted + top);
        for (int lane = 0; lane < ACROSS; lane++) {
            const Block *query = work->converted + least(lane, count - 1); // spare lanes repeat the last
            UNROLLED for (int step = 0; step < STEPS; step++)
                ((uint32_t *)work->queries[block][step])[lane] = ((uint32_t *)query->codes)[step] ^ 0x80808080;
            ((float *)work->to_bits[block])[lane] = query->measures[0].scale * (LOG2_E / root(job->size));
        }
        // Not a number if the query or any key is not finite, so that the fault shows in the result.
        UNROLLED for (int half = 0; half < 2; half++)
            work->weight[half] += work->to_bits[block][half] * all(0) * all(spans[block].keys[0].measures[0].scale);
    }
    for (int64_t channel = 0; channel < job->blocks * BLOCK; channel++)
        work->result[channel][0] = work->result[channel][1] = all(0);
}

static void attend_some(const Job *job, int64_t head, int64_t top, Scratch *work) {
    const int64_t size = job->size, width = job->heads * size, count = least(ACROSS, job->positions - top);
    const Span *span = job->packed + head * job->spans * job->blocks;
    const float *queries = source(job, head) + top * 3 * width;
    float *y = job->y + (head / job->heads * job->positions + top) * width + head % job->heads * size;
    begin(job, queries, count, span, work);
    for (int64_t lane = 0; lane < count; lane++) { // rows lie too far apart for the processor to foresee
        for (int64_t at = 0; at < size; at += 16) {
            __builtin_prefetch(y + lane * width + at, 0, 2);
            __builtin_prefetch(queries + (ACROSS + lane) * 3 * width + at, 0, 2);
        }
    }
    for (int64_t start = 0; start < job->positions; start += SPAN, span += job->blocks) {
        const int64_t keys = least(SPAN, job->positions - start), padded = pieces(keys, CHUNK) * CHUNK;
        for (int64_t block = 0; block < job->blocks; block++)
            for (int64_t key = 0; key < keys; key += GROUP) score_group(work, span[block].keys, block, key);
        for (int64_t key = keys; key < padded; key++) work->scores[key][0] = work->scores[key][1] = all(-3e38f);
        ROLLED for (int half = 0; half < 2; half++) weigh(work, half, padded);
        for (int64_t at = 0; at < size; at += BLOCK)
            mix(work, span + at / BLOCK, work->result + at, least(BLOCK, size - at), padded);
    }
    const Floats shares[2] = {all(1) / work->weight[0], all(1) / work->weight[1]};
    for (int64_t channel = 0; channel < size; channel++)
        UNROLLED for (int half = 0; half < 2; half++)
            work->result[channel][half] = work->result[channel][half] * shares[half] + all(job->means[head][channel]);
    for (int64_t lane = 0; lane < count; lane++, y += width)
        for (int64_t channel = 0; channel < size; channel++) y[channel] = ((float *)work->result[channel])[lane];
}

static void attend(void *shared, size_t task) {
    const Job *job = shared;
    const int64_t each_head = pieces(job->positions, QUERIES_A_TASK), start = task % each_head * QUERIES_A_TASK;
    for (int64_t top = start; top < least(job->positions, start + QUERIES_A_TASK); top += ACROSS)
        attend_some(job, task / each_head, top, job->scratches + task);
}

const char *attention(Call *call) {
    const Tensor qkv = input(call, 0), heads = input(call, 1);
    Job job = {.qkv = qkv.data, .positions = qkv.shape[1], .heads = heads.count == 1 ? *(int32_t *)heads.data : 0};
    if (qkv.rank != 3 || !qkv.count || job.heads < 1 || qkv.width % (3 * job.heads) ||
        qkv.width > 3 * job.heads * LARGEST_HEAD)
        return "attention's heads do not fit its input";
    job.size = qkv.width / 3 / job.heads;
    job.spans = pieces(job.positions, SPAN), job.blocks = pieces(job.size, BLOCK);
    const int64_t all_heads = qkv.shape[0] * job.heads, shape[] = {qkv.shape[0], job.positions, qkv.width / 3};
    job.y = output(call, 0, shape, 3).data;
    const int64_t tasks = all_heads * pieces(job.positions, QUERIES_A_TASK), spans = all_heads * job.spans * job.blocks;
    job.packed = scratch(call, spans * sizeof(Span) + tasks * sizeof(Scratch) + all_heads * sizeof *job.means);
    if (!job.y || !job.packed) return "out of memory";
    job.scratches = (Scratch *)(job.packed + spans), job.means = (void *)(job.scratches + tasks);
    share_out(call, pack_head, &job, all_heads);
    share_out(call, attend, &job, tasks);
    return 0;
}
