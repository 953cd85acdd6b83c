// A decoder's attention, in 16-bit integers, on a cache that is written in place.
//
// Inputs: queries, keys and values side by side, [batch, new, width]; the cache's keys and its values, each
// [batch, heads, capacity, size / 2 + 1]; each sequence's last position, with what is new; rotary cosines and sines, if
// any, [positions, half of the channels that turn].
// Results: what was attended, and the keys and values, which should be bound to the inputs' memory.
// Sums run in an order that depends on positions alone, so how a text is cut up or batched changes no bit, and nor does
// the width of a register.
#include "operator.h"
#include "products.h"

// A cache is a row of panels. One of keys holds [size / 2, PANEL] pairs of neighbouring channels, and one of values
// [size / PANEL, PANEL / 2, PANEL] pairs of neighbouring positions. Each ends with a float for each position: its scale.
enum { PANEL = 32, STEPS = PANEL / 2, SPAN = 256, LARGEST_HEAD = 256, ROWS_A_TASK = 48 };
// Queries, keys and a span's weights are scaled to one length, and values to one peak. By the Cauchy-Schwarz inequality
// no sum of products then passes 31 bits.
enum { LENGTH = 32000, VALUE_PEAK = 4095 };
enum { PARTS = 16 / LANES }; // a sum of floats runs in sixteen lanes, whatever a register holds

typedef int32_t Pair; // of 16-bit codes

// A query's softmax so far. Scores are in bits, and `weight` and `result` are relative to the `best` of them.
typedef struct {
    float *result;
    int64_t keys; // that it sees
    float to_bits, best, weight;
    float kept, added; // what the result so far and the newest span's are multiplied by
} Query;

// One task's.
typedef struct {
    _Alignas(64) Pair codes[GROUP][SPAN / 2], weights[GROUP][SPAN / 2];
    float scores[GROUP][SPAN];
    Query queries[GROUP];
} Scratch;

typedef struct {
    const float *qkv, *cosines, *sines;
    const int32_t *last;
    Pair *keys, *values;
    float *y;
    Scratch *scratches;
    int64_t new, heads, sharing, size, turning; // `sharing` query heads use each of `heads`
    int64_t panel_words, head_words, tasks_a_head;
} Job;

INLINE float sum_of(Floats parts[PARTS]) {
    UNROLLED for (int apart = PARTS / 2; apart; apart /= 2)
        UNROLLED for (int i = 0; i < apart; i++) parts[i] += parts[i + apart];
    return total(parts[0]);
}

// Not a number if any input is not finite, so that the fault shows in the result.
INLINE float length_of(const float *x, int64_t count) {
    Floats squares[PARTS] = {0};
    for (int64_t at = 0; at < count; at += 16)
        UNROLLED for (int i = 0; i < PARTS; i++)
            squares[i] = fused(load(x + at + i * LANES), load(x + at + i * LANES), squares[i]);
    const float sum = sum_of(squares);
    return sum < 3e38f ? root(sum + 1e-30f) : __builtin_nanf("");
}

INLINE void write_codes(const float *x, int64_t count, float factor, Pair *to) {
    for (int64_t at = 0; at < count; at += 2 * LANES)
        store_integers(to + at / 2, narrowed(load(x + at) * all(factor), load(x + at + LANES) * all(factor)));
}

// A query or a key, turned for its position, as codes. Gives their step.
static float encode(const Job *job, const float *from, int64_t position, Pair *codes) {
    const int64_t half = job->turning / 2;
    float turned[LARGEST_HEAD];
    for (int64_t at = 0; at < job->size; at += LANES) store(turned + at, load(from + at));
    for (int64_t at = 0; at < half; at += LANES) {
        const int64_t left = half - at, place = position * half + at;
        const Floats cos = load_some(job->cosines + place, left), sin = load_some(job->sines + place, left);
        const Floats a = load_some(from + at, left), b = load_some(from + half + at, left);
        store_some(turned + at, a * cos - b * sin, left);
        store_some(turned + half + at, b * cos + a * sin, left);
    }
    const float step = length_of(turned, job->size) / LENGTH;
    write_codes(turned, job->size, 1 / step, codes);
    return step;
}

// `head` counts through [batch, heads]. Gives the first query of a new position.
static const float *source(const Job *job, int64_t head, int64_t index) {
    return job->qkv + (head / job->heads * job->new + index) * (job->sharing + 2) * job->heads * job->size;
}

static int64_t first_position(const Job *job, int64_t head) { return job->last[head / job->heads] + 1 - job->new; }

static void take_in(void *shared, size_t head) {
    const Job *job = shared;
    const int64_t size = job->size;
    for (int64_t index = 0; index < job->new; index++) {
        const int64_t position = first_position(job, head) + index, place = position % PANEL;
        const int64_t panel = head * job->head_words + position / PANEL * job->panel_words;
        const float *key = source(job, head, index) + (job->sharing * job->heads + head % job->heads) * size;
        const float *value = key + job->heads * size;
        Pair codes[LARGEST_HEAD / 2], *keys = job->keys + panel, *values = job->values + panel;
        const float step = encode(job, key, position, codes);
        for (int64_t pair = 0; pair < size / 2; pair++) keys[pair * PANEL + place] = codes[pair];
        ((float *)keys)[size * STEPS + place] = step + 0 * length_of(value, size);

        Floats peaks = all(1e-9f); // below that, the squares of weights would vanish
        for (int64_t at = 0; at < size; at += LANES) peaks = greater(peaks, magnitude(load(value + at)));
        const float peak = ((float *)values)[size * STEPS + place] = greatest(peaks);
        write_codes(value, size, VALUE_PEAK / peak, codes);
        for (int64_t at = 0; at < size; at += PANEL) {
            int16_t *to = (int16_t *)(values + at * STEPS + place / 2 * PANEL) + place % 2;
            UNROLLED for (int i = 0; i < PANEL; i++) to[2 * i] = ((int16_t *)codes)[at + i];
        }
    }
}

// Multiplies `rows` of `left` by ACROSS columns of `runs` blocks, [STEPS, PANEL], that lie `apart`. Meanwhile as much
// is fetched from `next`, since a lone step waits on memory.
INLINE void multiply(const Pair *left, int rows, const Pair *block, int64_t runs, int64_t apart, const Pair *next,
                     Integers sums[GROUP][2]) {
    UNROLLED for (int row = 0; row < rows; row++) sums[row][0] = sums[row][1] = all_integers(0);
    ROLLED for (; runs; runs--, left += STEPS, block += apart, next += apart) {
        UNROLLED for (int step = 0; step < STEPS; step++) {
            const Pair *line = block + step * PANEL;
            const Integers low = load_integers(line), high = load_integers(line + LANES);
            UNROLLED for (int at = 0; at < ACROSS; at += 16) __builtin_prefetch(next + step * PANEL + at, 0, 2);
            UNROLLED for (int row = 0; row < rows; row++) {
                const Integers pair = repeated(left + row * SPAN / 2 + step);
                add_word_products(&sums[row][0], low, pair);
                add_word_products(&sums[row][1], high, pair);
            }
        }
    }
}

// Turns a span's scores into weights for its values, whose first panel's scales are `peaks`. Writes `width` of them.
static void weigh(const Job *job, Query *query, float *scores, int64_t keys, const float *peaks, int64_t width,
                  Pair *weights) {
    const int64_t padded = keys > 0 ? pieces(keys, PANEL) * PANEL : 0;
    for (int64_t key = padded; key < width; key += 2 * LANES) store_integers(weights + key / 2, all_integers(0));
    query->kept = 1, query->added = 0;
    if (!padded) return;
    for (int64_t key = keys; key < padded; key++) scores[key] = -1e30f;
    Floats tops[2] = {all(-1e30f), all(-1e30f)}, odds[PARTS] = {0}, squares[PARTS] = {0};
    for (int64_t key = 0; key < padded; key += 2 * LANES)
        UNROLLED for (int i = 0; i < 2; i++) tops[i] = greater(tops[i], load(scores + key + i * LANES));
    const float top = greatest(greater(tops[0], tops[1])), to_bits = query->to_bits, best = top * to_bits;
    ROLLED for (int64_t key = 0; key < padded; key += PANEL, peaks += job->panel_words) {
        UNROLLED for (int i = 0; i < PANEL / LANES; i++) {
            float *at = scores + key + i * LANES;
            const Floats each = power_of_two(greater(all(-30), (load(at) - all(top)) * all(to_bits)));
            const Floats weight = each * load_some(peaks + i * LANES, keys - key - i * LANES);
            odds[i % PARTS] += each, squares[i % PARTS] = fused(weight, weight, squares[i % PARTS]);
            store(at, weight);
        }
    }
    const float step = root(sum_of(squares)) * (1.0f / LENGTH), overall = query->best > best ? query->best : best;
    write_codes(scores, padded, 1 / step, weights);
    const Floats factors = power_of_two(greater(all(-40), (Floats){query->best - overall, best - overall}));
    query->best = overall, query->weight = query->weight * factors[0] + sum_of(odds) * factors[1];
    query->kept = factors[0], query->added = factors[1] * step * (1.0f / VALUE_PEAK);
}

// The first `count` of a scratch's queries. Products are made for `rows`, which is no less.
INLINE void attend_rows(const Job *job, int64_t head, Scratch *work, int64_t count, int rows) {
    const int64_t size = job->size, apart = job->panel_words, seen = work->queries[count - 1].keys;
    const Pair *keys = job->keys + head * job->head_words, *values = job->values + head * job->head_words;
    Integers sums[GROUP][2];
    for (int64_t start = 0; start < seen; start += SPAN, keys += SPAN / PANEL * apart, values += SPAN / PANEL * apart) {
        const int64_t panels = pieces(least(SPAN, seen - start), PANEL);
        ROLLED for (int64_t key = 0; key < panels * PANEL; key += ACROSS) {
            const int64_t at = key / PANEL * apart + key % PANEL;
            __builtin_prefetch(keys + at + size * STEPS), __builtin_prefetch(values + at + size * STEPS, 0, 2);
            multiply(*work->codes, rows, keys + at, size / PANEL, STEPS * PANEL, values + at, sums);
            UNROLLED for (int i = 0; i < 2 * rows; i++) {
                const Floats steps = load(keys + at + size * STEPS + i % 2 * LANES);
                store(work->scores[i / 2] + key + i % 2 * LANES, to_floats(sums[i / 2][i % 2]) * steps);
            }
        }
        ROLLED for (int64_t row = 0; row < count; row++) {
            Query *query = &work->queries[row];
            weigh(job, query, work->scores[row], least(SPAN, query->keys - start), (float *)values + size * STEPS,
                  panels * PANEL, work->weights[row]);
        }
        ROLLED for (int64_t channel = 0; channel < size; channel += ACROSS) {
            const int64_t at = channel / PANEL * STEPS * PANEL + channel % PANEL;
            const Pair *next = keys + at + (start + SPAN < seen ? SPAN / PANEL * apart : 0);
            multiply(*work->weights, rows, values + at, panels, apart, next, sums);
            UNROLLED for (int i = 0; i < 2 * rows; i++) {
                if (i / 2 >= count) continue;
                const Query *query = &work->queries[i / 2];
                float *result = query->result + channel + i % 2 * LANES;
                store(result, fused(to_floats(sums[i / 2][i % 2]), all(query->added), load(result) * all(query->kept)));
            }
        }
    }
}

// A head's rows count through [new, sharing].
static void attend_group(const Job *job, int64_t head, int64_t top, int64_t count, Scratch *work) {
    const int64_t size = job->size;
    for (int64_t row = 0; row < count; row++) {
        const int64_t index = (top + row) / job->sharing, position = first_position(job, head) + index;
        const int64_t channel = (head % job->heads * job->sharing + (top + row) % job->sharing) * size;
        float *result = job->y + (head / job->heads * job->new + index) * job->heads * job->sharing * size + channel;
        const float step = encode(job, source(job, head, index) + channel, position, work->codes[row]);
        work->queries[row] = (Query){result, position + 1, step * LOG2_E / root(size), .best = -3e38f};
        for (int64_t at = 0; at < size; at += LANES) store(result + at, all(0));
    }
    if (count <= GROUP / 4) attend_rows(job, head, work, count, GROUP / 4);
    else if (count <= GROUP / 2) attend_rows(job, head, work, count, GROUP / 2);
    else attend_rows(job, head, work, count, GROUP);
    for (const Query *query = work->queries; query < work->queries + count; query++)
        for (int64_t at = 0; at < size; at += LANES)
            store(query->result + at, load(query->result + at) * all(1 / query->weight));
}

static void attend(void *shared, size_t task) {
    const Job *job = shared;
    const int64_t head = task / job->tasks_a_head, start = task % job->tasks_a_head * ROWS_A_TASK;
    const int64_t end = least(job->new * job->sharing, start + ROWS_A_TASK);
    if (job->tasks_a_head == 1) take_in(shared, head); // so that a step wakes the threads only once
    for (int64_t top = start; top < end; top += GROUP)
        attend_group(job, head, top, least(GROUP, end - top), job->scratches + task);
}

static Pair *in_place(Call *call, size_t index, Tensor past) {
    Pair *present = output(call, index, past.shape, past.rank).data;
    if (present && present != past.data)
        for (int64_t at = 0; at < past.count; at += LANES) store(present + at, load((Pair *)past.data + at));
    return present;
}

const char *causal_attention(Call *call) {
    const Tensor qkv = input(call, 0), keys = input(call, 1), values = input(call, 2), last = input(call, 3);
    const Tensor cosines = input(call, 4), sines = input(call, 5);
    const int64_t batch = qkv.shape[0], capacity = keys.shape[2];
    Job job = {.qkv = qkv.data, .cosines = cosines.data, .sines = sines.data, .last = last.data, .new = qkv.shape[1],
               .heads = keys.shape[1], .size = 2 * (keys.width - 1), .turning = 2 * cosines.width,
               .panel_words = PANEL * keys.width, .head_words = capacity * keys.width};
    if (qkv.rank != 3 || keys.rank != 4 || !qkv.count || !keys.count || keys.shape[0] != batch || last.count != batch ||
        values.count != keys.count || capacity % PANEL || !job.size || job.size % PANEL || job.size > LARGEST_HEAD ||
        qkv.width % (job.heads * job.size) || qkv.width < 3 * job.heads * job.size || sines.count != cosines.count ||
        job.turning > job.size)
        return "attention's cache and tables do not fit its input";
    const int64_t room = job.turning ? least(capacity, cosines.count / cosines.width) : capacity;
    for (int64_t sequence = 0; sequence < batch; sequence++)
        if (job.last[sequence] >= room || job.last[sequence] < job.new - 1) return "the positions do not fit the cache";
    job.sharing = qkv.width / (job.heads * job.size) - 2, job.tasks_a_head = pieces(job.new * job.sharing, ROWS_A_TASK);
    const int64_t tasks = batch * job.heads * job.tasks_a_head;
    job.y = output(call, 0, (int64_t[]){batch, job.new, job.heads * job.sharing * job.size}, 3).data;
    job.scratches = scratch(call, tasks * sizeof(Scratch));
    job.keys = in_place(call, 1, keys), job.values = in_place(call, 2, values);
    if (!job.y || !job.scratches || !job.keys || !job.values) return "out of memory";
    if (job.tasks_a_head > 1) share_out(call, take_in, &job, batch * job.heads);
    share_out(call, attend, &job, tasks);
    return 0;
}
