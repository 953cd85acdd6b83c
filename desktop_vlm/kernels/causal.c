// A decoder's attention, in f32, on a cache that is written in place.
//
// Inputs: queries, keys and values side by side, [batch, new, width]; the cache's keys and its values, each
// [batch, heads, capacity, size]; each sequence's last position, with what is new; rotary cosines and sines, if any.
// Results: what was attended, and the keys and values, which should be bound to the inputs' memory.
// Sums run in an order that depends on positions alone, so how a text is cut up or batched changes no bit.
#include "operator.h"
#include "vectors.h"

static_assert(LANES == 8, "the order of this file's sums must be the same in every library");

enum {
    GROUP = 3,      // query heads that are scored against their shared keys together
    SPAN = 64,      // keys, which stay in the first-level cache
    NEIGHBOURS = 8, // while this many positions' queries are scored against them
    STRIP = 32,     // channels of values at once. A head's size is a multiple of it
};

typedef struct {
    const float *qkv, *cosines, *sines;
    const int32_t *last;
    float *keys, *values, *queries, *y; // the last two: [batch, new, heads * sharing, size]
    int64_t new, heads, sharing, size, capacity;
} Job;

// A query's softmax so far: its best score, and the sum of its exponentials relative to that.
typedef struct {
    float best, weight;
} Softmax;

static void copy(const float *from, float *to, int64_t count, float factor) {
    for (int64_t at = 0; at < count; at += 8) store(to + at, load(from + at) * all(factor));
}

static void rotate(const Job *job, const float *from, float *to, int64_t position, float factor) {
    if (!job->cosines) {
        copy(from, to, job->size, factor);
        return;
    }
    for (int64_t half = job->size / 2, at = 0; at < half; at += 8) {
        const Floats cos = load(job->cosines + position * half + at), sin = load(job->sines + position * half + at);
        const Floats a = load(from + at) * all(factor), b = load(from + half + at) * all(factor);
        store(to + at, a * cos - b * sin);
        store(to + half + at, b * cos + a * sin);
    }
}

static void take_in(void *shared, size_t row) {
    const Job *job = shared;
    const int64_t size = job->size, queries = job->heads * job->sharing, sequence = row / job->new;
    const int64_t position = job->last[sequence] + 1 - job->new + row % job->new;
    const float *from = job->qkv + row * (queries + 2 * job->heads) * size;
    for (int64_t head = 0; head < queries; head++, from += size)
        rotate(job, from, job->queries + (row * queries + head) * size, position, 1 / root(size));
    for (int64_t head = 0; head < job->heads; head++, from += size) {
        const int64_t place = ((sequence * job->heads + head) * job->capacity + position) * size;
        rotate(job, from, job->keys + place, position, 1);
        copy(from + job->heads * size, job->values + place, size, 1);
    }
}

INLINE __m128 four_totals(const Floats x[4]) {
    const Floats low = _mm256_unpacklo_ps(x[0], x[1]) + _mm256_unpackhi_ps(x[0], x[1]);
    const Floats high = _mm256_unpacklo_ps(x[2], x[3]) + _mm256_unpackhi_ps(x[2], x[3]);
    const Floats halves = _mm256_shuffle_ps(low, high, 0x44) + _mm256_shuffle_ps(low, high, 0xEE);
    return _mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1);
}

// Scores past `count` are written too, up to a multiple of four: the last key's, again.
INLINE void score(const float *queries, int rows, const float *keys, int64_t count, int64_t size, float *scores) {
    ROLLED for (int64_t key = 0; key < count; key += 4) {
        Floats sums[GROUP][4] = {0};
        ROLLED for (int64_t at = 0; at < size; at += 8) {
            UNROLLED for (int i = 0; i < 4; i++) {
                const Floats part = load(keys + least(key + i, count - 1) * size + at);
                UNROLLED for (int row = 0; row < rows; row++)
                    sums[row][i] = fused(load(queries + row * size + at), part, sums[row][i]);
            }
        }
        UNROLLED for (int row = 0; row < rows; row++) _mm_storeu_ps(scores + row * SPAN + key, four_totals(sums[row]));
    }
}

// Turns scores into unnormalised probabilities, and gives what the result so far must be multiplied by.
INLINE float weigh(Softmax *softmax, float *scores, int64_t count) {
    for (int64_t key = count; key % 8; key++) scores[key] = -3e38f;
    Floats peak = all(softmax->best), sum = all(0);
    for (int64_t key = 0; key < count; key += 8) peak = greater(peak, load(scores + key));
    const float best = greatest(peak), kept = exponential(all(softmax->best - best))[0];
    for (int64_t key = 0; key < count; key += 8) {
        const Floats behind = load(scores + key) - all(best), probs = exponential(behind);
        store(scores + key, probs);
        sum += fused(behind, all(0), probs); // a score that is not a number shows in the result
    }
    *softmax = (Softmax){best, softmax->weight * kept + total(sum)};
    return kept;
}

INLINE void attend_span(const Job *job, int rows, int64_t query, int64_t key, int64_t count, Softmax *softmaxes) {
    const int64_t size = job->size;
    const float *values = job->values + key * size;
    float *y = job->y + query * size, probs[GROUP * SPAN], kept[GROUP];
    score(job->queries + query * size, rows, job->keys + key * size, count, size, probs);
    UNROLLED for (int row = 0; row < rows; row++) kept[row] = weigh(softmaxes + row, probs + row * SPAN, count);
    ROLLED for (int64_t at = 0; at < size; at += STRIP) {
        Floats sums[GROUP][STRIP / 8];
        UNROLLED for (int i = 0; i < rows * 4; i++)
            sums[i / 4][i % 4] = load(y + i / 4 * size + at + i % 4 * 8) * all(kept[i / 4]);
        ROLLED for (int64_t each = 0; each < count; each++) {
            // The next span's, since a lone step waits on memory.
            __builtin_prefetch(values + (each + SPAN) * size + at, 0, 2);
            __builtin_prefetch(values + (each + SPAN) * size + at + 16, 0, 2);
            UNROLLED for (int i = 0; i < STRIP / 8; i++) {
                const Floats part = load(values + each * size + at + 8 * i);
                UNROLLED for (int row = 0; row < rows; row++)
                    sums[row][i] = fused(all(probs[row * SPAN + each]), part, sums[row][i]);
            }
        }
        UNROLLED for (int i = 0; i < rows * 4; i++)
            store(y + i / 4 * size + at + i % 4 * 8, sums[i / 4][i % 4]);
    }
}

// Tasks count through [batch, heads, groups, neighbourhoods].
static void attend(void *shared, size_t task) {
    const Job *job = shared;
    const int64_t size = job->size, along = pieces(job->new, NEIGHBOURS), groups = pieces(job->sharing, GROUP);
    const int64_t head = task / along / groups, sequence = head / job->heads, within = task / along % groups * GROUP;
    const int64_t top = task % along * NEIGHBOURS, neighbours = least(NEIGHBOURS, job->new - top);
    const int64_t rows = least(GROUP, job->sharing - within), apart = job->heads * job->sharing;
    const int64_t query = (sequence * job->new + top) * apart + head % job->heads * job->sharing + within;
    const int64_t seen = job->last[sequence] + 2 - job->new + top; // keys, by the first of the neighbours
    Softmax softmaxes[NEIGHBOURS][GROUP];
    for (int64_t i = 0; i < neighbours; i++) {
        for (int64_t row = 0; row < rows; row++) softmaxes[i][row] = (Softmax){-3e38f, 0};
        float *y = job->y + (query + i * apart) * size;
        for (int64_t at = 0; at < rows * size; at += 8) store(y + at, all(0));
    }
    for (int64_t start = 0; start < seen + neighbours - 1; start += SPAN) {
        for (int64_t i = 0; i < neighbours; i++) {
            const int64_t count = least(SPAN, seen + i - start), key = head * job->capacity + start;
            if (count < 1) continue;
            switch (rows) {
            case 1: attend_span(job, 1, query + i * apart, key, count, softmaxes[i]); break;
            case 2: attend_span(job, 2, query + i * apart, key, count, softmaxes[i]); break;
            default: attend_span(job, GROUP, query + i * apart, key, count, softmaxes[i]);
            }
        }
    }
    for (int64_t i = 0; i < neighbours; i++) {
        float *y = job->y + (query + i * apart) * size;
        for (int64_t row = 0; row < rows; row++, y += size) copy(y, y, size, 1 / softmaxes[i][row].weight);
    }
}

static float *in_place(Call *call, size_t index, Tensor past) {
    float *present = output(call, index, past.shape, past.rank).data;
    if (present && present != past.data) copy(past.data, present, past.count, 1);
    return present;
}

const char *causal_attention(Call *call) {
    const Tensor qkv = input(call, 0), keys = input(call, 1), values = input(call, 2), last = input(call, 3);
    const Tensor cosines = input(call, 4), sines = input(call, 5);
    const int64_t batch = qkv.shape[0];
    Job job = {.qkv = qkv.data, .cosines = cosines.data, .sines = sines.data, .last = last.data, .new = qkv.shape[1],
               .heads = keys.shape[1], .capacity = keys.shape[2], .size = keys.width};
    if (qkv.rank != 3 || keys.rank != 4 || !qkv.count || !keys.count || keys.shape[0] != batch || last.count != batch ||
        values.count != keys.count || job.size % STRIP || qkv.width % (job.heads * job.size) ||
        qkv.width < 3 * job.heads * job.size || sines.count != cosines.count)
        return "attention's cache and tables do not fit its input";
    const int64_t room = cosines.data ? least(job.capacity, cosines.count / (job.size / 2)) : job.capacity;
    for (int64_t sequence = 0; sequence < batch; sequence++)
        if (job.last[sequence] >= room || job.last[sequence] < job.new - 1) return "the positions do not fit the cache";
    job.sharing = qkv.width / (job.heads * job.size) - 2;
    const Tensor y = output(call, 0, (int64_t[]){batch, job.new, job.heads * job.sharing * job.size}, 3);
    job.y = y.data, job.queries = scratch(call, y.count * sizeof(float));
    job.keys = in_place(call, 1, keys), job.values = in_place(call, 2, values);
    if (!job.y || !job.queries || !job.keys || !job.values) return "out of memory";
    share_out(call, take_in, &job, batch * job.new);
    share_out(call, attend, &job, batch * job.heads * pieces(job.sharing, GROUP) * pieces(job.new, NEIGHBOURS));
    return 0;
}
