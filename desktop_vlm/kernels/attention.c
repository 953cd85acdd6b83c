// An encoder's attention, in 16-bit integers: faster than floats, and with errors far below those of the bytes around.
//
// Inputs: queries, keys and values side by side, [batch, positions, 3 * width]; the number of heads.
// A few queries at a time are scored against a span of keys, so their scores never leave the first-level cache.
#include "operator.h"
#include "products.h"

enum { PANEL = ACROSS, SPAN = 128, LARGEST_HEAD = 128, QUERIES_A_TASK = 96 };
// The greatest codes: 128 products of a query's and a key's, or of a probability and a value's, fit in 31 bits.
enum { KEY_PEAK = 4095, VALUE_PEAK = 1023, ODDS_BITS = 14 };

typedef int32_t Pair; // of 16-bit codes
typedef struct Scratch Scratch;

typedef struct {
    float key_step, value_steps[LARGEST_HEAD];
    // Keys, [padded / PANEL, size / 2, PANEL]; then values, [spans, size / PANEL, SPAN / 2, PANEL].
    _Alignas(64) Pair pairs[];
} Head;

typedef struct {
    const float *qkv;
    float *y;
    char *packed;
    Scratch *scratches;
    int64_t positions, heads, size;
    int64_t padded, padded_size, head_bytes; // to whole spans, and to whole panels
} Job;

// Of a head's first query. Its keys lie one width further on, and its values two.
static const float *source(const Job *job, int64_t head) {
    return job->qkv + (head / job->heads * job->positions * 3 * job->heads + head % job->heads) * job->size;
}

// `probe` is zero. If some input is not finite it is not a number, so that the fault shows in the result.
INLINE Floats step_for(Floats peak, Floats probe, float greatest_code) {
    return greater(all(1e-15f), peak * all(1 / greatest_code)) + probe;
}

static void pack_head(void *shared, size_t index) {
    const Job *job = shared;
    const int64_t size = job->size, width = job->heads * size, half = job->padded_size / 2;
    const float *keys = source(job, index) + width, *values = keys + width;
    Head *head = (Head *)(job->packed + index * job->head_bytes);
    Floats key_peak = all(0), probe = all(0), peaks[LARGEST_HEAD / LANES];
    for (int64_t at = 0; at < job->padded_size; at += LANES) peaks[at / LANES] = all(0);
    for (int64_t position = 0; position < job->positions; position++) {
        for (int64_t at = 0; at < size; at += LANES) {
            const Floats key = load_some(keys + position * 3 * width + at, size - at);
            const Floats value = load_some(values + position * 3 * width + at, size - at);
            key_peak = greater(key_peak, magnitude(key));
            peaks[at / LANES] = greater(peaks[at / LANES], magnitude(value));
            probe += (key + value) * all(0);
        }
    }
    head->key_step = step_for(all(greatest(key_peak)), all(total(probe)), KEY_PEAK)[0];
    for (int64_t at = 0; at < job->padded_size; at += LANES)
        store(head->value_steps + at, step_for(peaks[at / LANES], all(total(probe)), VALUE_PEAK));

    const Floats to_key = all(1 / head->key_step);
    for (int64_t position = 0; position < job->padded; position++) {
        const float *key = keys + position * 3 * width;
        const int64_t known = position < job->positions ? size : 0;
        Pair *to = head->pairs + position / PANEL * half * PANEL + position % PANEL;
        for (int64_t at = 0; at < job->padded_size; at += 2 * LANES) {
            const Floats low = load_some(key + at, known - at), high = load_some(key + at + LANES, known - at - LANES);
            Pair pairs[LANES];
            store_integers(pairs, narrowed(low * to_key, high * to_key));
            UNROLLED for (int i = 0; i < LANES; i++) to[(at / 2 + i) * PANEL] = pairs[i];
        }
    }
    for (int64_t position = 0; position < job->padded; position += 2) {
        Pair *to = head->pairs + (job->padded + position / SPAN * SPAN) * half + position % SPAN / 2 * PANEL;
        for (int64_t at = 0; at < job->padded_size; at += LANES) {
            Integers codes[2];
            UNROLLED for (int i = 0; i < 2; i++) {
                const int64_t left = position + i < job->positions ? size - at : 0;
                const Floats value = load_some(values + (position + i) * 3 * width + at, left);
                codes[i] = rounded(value / load(head->value_steps + at));
            }
            const Integers pairs = (codes[0] & all_integers(0xFFFF)) | INTRINSIC(slli_epi32)(codes[1], 16);
            store_integers(to + at / PANEL * SPAN / 2 * PANEL + at % PANEL, pairs);
        }
    }
}

// rows: [GROUP, SPAN / 2], of which `steps` are used; panel: [steps, PANEL].
INLINE void multiply(const Pair *rows, const Pair *panel, int64_t steps, Integers sums[GROUP][2]) {
    UNROLLED for (int row = 0; row < GROUP; row++) sums[row][0] = sums[row][1] = all_integers(0);
    ROLLED for (const Pair *end = rows + steps; rows < end; rows += 8, panel += 8 * PANEL) {
        UNROLLED for (int step = 0; step < 8; step++) {
            const Pair *line = panel + step * PANEL;
            const Integers low = load_integers(line), high = load_integers(line + LANES);
            UNROLLED for (int row = 0; row < GROUP; row++) {
                const Integers pair = repeated(rows + row * SPAN / 2 + step);
                add_word_products(&sums[row][0], low, pair);
                add_word_products(&sums[row][1], high, pair);
            }
        }
    }
}

// A query's softmax so far. Scores are in bits, and `weight` and `result` are relative to the `best` of them.
typedef struct {
    float to_bits, best, weight;
    float kept, added; // what the result so far and the newest span's are multiplied by
    Floats result[LARGEST_HEAD / LANES];
} Query;

INLINE void begin(Query *query, const Job *job, const float *from, int64_t known, float key_step, Pair *codes) {
    Floats peak = all(0), probe = all(0);
    for (int64_t at = 0; at < known; at += LANES) {
        const Floats x = load_some(from + at, known - at);
        peak = greater(peak, magnitude(x)), probe += x * all(0);
    }
    const float step = step_for(all(greatest(peak)), all(total(probe)), KEY_PEAK)[0];
    for (int64_t at = 0; at < job->padded_size; at += 2 * LANES) {
        const Floats low = load_some(from + at, known - at), high = load_some(from + at + LANES, known - at - LANES);
        store_integers(codes + at / 2, narrowed(low * all(1 / step), high * all(1 / step)));
        query->result[at / LANES] = query->result[at / LANES + 1] = all(0);
    }
    query->to_bits = step * key_step * LOG2_E / root(job->size), query->best = -3e38f, query->weight = 0;
}

// A span's probabilities are relative to its own best score, so a span that matters little still keeps its digits.
INLINE void weigh(Query *query, int32_t scores[SPAN], int64_t keys, Pair *probs) {
    for (int64_t key = keys; key < SPAN; key++) scores[key] = scores[0];
    Integers peak = load_integers(scores), sum = all_integers(0);
    UNROLLED for (int key = LANES; key < SPAN; key += LANES)
        peak = INTRINSIC(max_epi32)(peak, load_integers(scores + key));
    const float top = greatest(to_floats(peak)), best = top * query->to_bits;
    UNROLLED for (int key = 0; key < SPAN; key += 2 * LANES) {
        Floats each[2];
        UNROLLED for (int i = 0; i < 2; i++) {
            const Floats behind = to_floats(load_integers(scores + key + LANES * i)) - all(top);
            each[i] = power_of_two(greater(fused(behind, all(query->to_bits), all(ODDS_BITS)), all(-2)), 0);
        }
        store_integers(probs + key / 2, narrowed(each[0], each[1]));
    }
    for (int64_t key = keys; key < SPAN; key++) ((int16_t *)probs)[key] = 0;
    UNROLLED for (int pair = 0; pair < SPAN / 2; pair += LANES)
        add_word_products(&sum, load_integers(probs + pair), all_integers(0x10001));
    const float overall = query->best > best ? query->best : best;
    const Floats factors = power_of_two(greater(all(-60), (Floats){query->best - overall, best - overall}), 1);
    query->kept = factors[0], query->added = factors[1], query->best = overall;
    query->weight = query->weight * query->kept + total(to_floats(sum)) * query->added;
    query->weight += 0 * best; // see `step_for`
}

// One task's. It is too large for the stack, which on Windows grows by a page at a time.
struct Scratch {
    _Alignas(64) Pair codes[GROUP][SPAN / 2], probs[GROUP][SPAN / 2];
    int32_t scores[GROUP][SPAN];
    Query queries[GROUP];
};

static void attend_group(const Job *job, int64_t index, int64_t top, Scratch *work) {
    const int64_t size = job->size, width = job->heads * size, half = job->padded_size / 2;
    const int64_t rows = least(GROUP, job->positions - top);
    const Head *head = (Head *)(job->packed + index * job->head_bytes);
    Query *queries = work->queries;
    Integers sums[GROUP][2];
    for (int row = 0; row < GROUP; row++) {
        const float *from = source(job, index) + (top + row) * 3 * width;
        begin(&queries[row], job, from, row < rows ? size : 0, head->key_step, work->codes[row]);
    }
    for (int64_t start = 0; start < job->positions; start += SPAN) {
        ROLLED for (int key = 0; key < SPAN; key += PANEL) {
            multiply(*work->codes, head->pairs + (start + key) * half, half, sums);
            UNROLLED for (int i = 0; i < 2 * GROUP; i++)
                *(Integers *)(work->scores[i / 2] + key + i % 2 * LANES) = sums[i / 2][i % 2];
        }
        ROLLED for (int row = 0; row < GROUP; row++)
            weigh(&queries[row], work->scores[row], job->positions - start, work->probs[row]);
        ROLLED for (int64_t at = 0; at < job->padded_size; at += PANEL) {
            multiply(*work->probs, head->pairs + (job->padded + start) * half + at * SPAN / 2, SPAN / 2, sums);
            UNROLLED for (int i = 0; i < 2 * GROUP; i++) {
                Query *query = &queries[i / 2];
                Floats *result = &query->result[at / LANES + i % 2];
                *result = fused(to_floats(sums[i / 2][i % 2]), all(query->added), *result * all(query->kept));
            }
        }
    }
    for (int row = 0; row < rows; row++) {
        float *y = job->y + (index / job->heads * job->positions + top + row) * width + index % job->heads * size;
        const Floats share = all(1 / queries[row].weight);
        for (int64_t at = 0; at < size; at += LANES)
            store_some(y + at, queries[row].result[at / LANES] * load(head->value_steps + at) * share, size - at);
    }
}

static void attend(void *shared, size_t task) {
    const Job *job = shared;
    const int64_t each_head = pieces(job->positions, QUERIES_A_TASK), start = task % each_head * QUERIES_A_TASK;
    for (int64_t top = start; top < least(job->positions, start + QUERIES_A_TASK); top += GROUP)
        attend_group(job, task / each_head, top, job->scratches + task);
}

const char *attention(Call *call) {
    const Tensor qkv = input(call, 0), heads = input(call, 1);
    Job job = {.qkv = qkv.data, .positions = qkv.shape[1], .heads = heads.count == 1 ? *(int32_t *)heads.data : 0};
    if (qkv.rank != 3 || !qkv.count || job.heads < 1 || qkv.width % (3 * job.heads) ||
        qkv.width > 3 * job.heads * LARGEST_HEAD)
        return "attention's heads do not fit its input";
    job.size = qkv.width / 3 / job.heads;
    job.padded = pieces(job.positions, SPAN) * SPAN, job.padded_size = pieces(job.size, PANEL) * PANEL;
    job.head_bytes = sizeof(Head) + job.padded * job.padded_size * sizeof(Pair);
    const int64_t all_heads = qkv.shape[0] * job.heads, shape[] = {qkv.shape[0], job.positions, qkv.width / 3};
    job.y = output(call, 0, shape, 3).data;
    const int64_t tasks = all_heads * pieces(job.positions, QUERIES_A_TASK);
    job.packed = scratch(call, all_heads * job.head_bytes + tasks * sizeof(Scratch));
    if (!job.y || !job.packed) return "out of memory";
    job.scratches = (Scratch *)(job.packed + all_heads * job.head_bytes);
    share_out(call, pack_head, &job, all_heads);
    share_out(call, attend, &job, tasks);
    return 0;
}
