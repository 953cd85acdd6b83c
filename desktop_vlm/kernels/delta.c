// A Gated DeltaNet layer between its projections: a causal convolution, a SiLU, and the gated delta rule.
//
// Inputs: queries, keys and values side by side, [batch, new, width]; the gates, [batch, new, 2 * heads]; the inputs
// before these, [batch, taps - 1, width]; each head's matrix, [batch, heads, key size, value size]; the convolution's
// weights, [taps, width]; the rates, [2, heads]; and how many positions are settled. graph/delta_net.py explains them.
// Results: what was attended, and the last inputs and the matrices as they stand after the settled positions.
// Positions are taken one by one, so how a text is cut up or batched changes no bit.
#include "operator.h"
#include "vectors.h"

static_assert(LANES == 8, "the order of this file's sums must be the same in every library");

// A matrix's columns do not depend on each other. They are stored in strips, [strips, key size, STRIP], each of which
// stays in the first-level cache while all positions pass over it.
enum { STRIP = 32, VECTORS = STRIP / LANES };

typedef struct {
    const float *x, *gates, *tail, *matrices, *taps, *rates;
    float *y, *next_tail, *next_matrices;
    float *mixed, *shares; // x after the convolution; and in the gates' places, how much is written and how much kept
    float *drafts;         // matrices for the positions that are not settled
    int64_t new, settled, width, count, heads, key_heads, key_size, value_size; // `count` taps
} Job;

// The tail and then the new positions.
INLINE const float *input_row(const Job *job, int64_t sequence, int64_t place) {
    const int64_t old = job->count - 1;
    return place < old ? job->tail + (sequence * old + place) * job->width
                       : job->x + (sequence * job->new + place - old) * job->width;
}

// log(1 + y) is twice the inverse tanh of y / (2 + y), whose series is quick for y up to 1.
INLINE Floats softplus(Floats x) {
    const Floats y = exponential(-magnitude(x)), ratio = y / (y + all(2));
    Floats series = all(0);
    UNROLLED for (int odd = 13; odd > 0; odd -= 2) series = fused(series, ratio * ratio, all(2.0f / odd));
    return fused(series, ratio, greater(all(0), x));
}

static void take_in(void *shared, size_t row) {
    const Job *job = shared;
    const int64_t width = job->width, sequence = row / job->new, place = row % job->new, heads = job->heads;
    float *mixed = job->mixed + row * width;
    for (int64_t tap = 0; tap < job->count; tap++) {
        const float *x = input_row(job, sequence, place + tap), *weights = job->taps + tap * width;
        for (int64_t at = 0; at < width; at += LANES)
            store(mixed + at, fused(load(x + at), load(weights + at), tap ? load(mixed + at) : all(0)));
    }
    for (int64_t at = 0; at < width; at += LANES) store(mixed + at, times_sigmoid(load(mixed + at), load(mixed + at)));
    for (int64_t head = 0; head < 2 * job->key_heads; head++, mixed += job->key_size) {
        Floats squares = all(0);
        for (int64_t at = 0; at < job->key_size; at += LANES)
            squares = fused(load(mixed + at), load(mixed + at), squares);
        const float factor = 1 / root((total(squares) + 1e-6f) * (head < job->key_heads ? job->key_size : 1));
        for (int64_t at = 0; at < job->key_size; at += LANES) store(mixed + at, load(mixed + at) * all(factor));
    }
    for (int64_t at = 0; at < heads; at += LANES) {
        const int64_t left = heads - at, gate = row * 2 * heads + at;
        const Floats a = load_some(job->gates + gate + heads, left) + load_some(job->rates + heads + at, left);
        store_some(job->shares + gate, times_sigmoid(all(1), load_some(job->gates + gate, left)), left);
        store_some(job->shares + gate + heads, exponential(-load_some(job->rates + at, left) * softplus(a)), left);
    }
    for (int64_t index = 0; place == job->settled - 1 && index < job->count - 1; index++) {
        const float *from = input_row(job, sequence, job->settled + index);
        float *to = job->next_tail + (sequence * (job->count - 1) + index) * width;
        for (int64_t at = 0; at < width; at += LANES) store(to + at, load(from + at));
    }
}

// Tasks count through [batch, heads, strips]. One pass over a strip writes to it, reads it for the query, and reads
// what it predicts for the next key.
static void attend(void *shared, size_t task) {
    const Job *job = shared;
    const int64_t size = job->key_size, strips = job->value_size / STRIP, width = job->width, heads = job->heads;
    const int64_t head = task / strips % heads, top = task / strips / heads * job->new;
    const int64_t column = task % (heads * strips) * STRIP, keys = job->key_heads * size;
    const float *from = job->matrices + task * size * STRIP;
    const float *query = job->mixed + top * width + head / (heads / job->key_heads) * size;
    Floats predicted[VECTORS] = {0};
    ROLLED for (int64_t at = 0; at < size; at++) {
        UNROLLED for (int line = 0; line < STRIP; line += 16) __builtin_prefetch(from + (at + 16) * STRIP + line);
        UNROLLED for (int i = 0; i < VECTORS; i++)
            predicted[i] = fused(all(query[keys + at]), load(from + at * STRIP + i * LANES), predicted[i]);
    }
    for (int64_t place = 0; place < job->new; place++, query += width) {
        const int64_t row = top + place;
        const float *key = query + keys, *next_key = place + 1 < job->new ? key + width : key;
        const float *value = job->mixed + row * width + 2 * keys + column, *shares = job->shares + row * 2 * heads;
        float *to = (place < job->settled ? job->next_matrices : job->drafts) + task * size * STRIP;
        for (int64_t at = 0; at < size; at += 16) {
            __builtin_prefetch(query + width + at);
            __builtin_prefetch(next_key + width + at);
        }
        UNROLLED for (int line = 0; line < STRIP; line += 16) __builtin_prefetch(value + width + line);
        const Floats kept = all(shares[heads + head]);
        volatile Floats written[VECTORS]; // kept out of the registers
        Floats attended[VECTORS] = {0};
        UNROLLED for (int i = 0; i < VECTORS; i++) {
            written[i] = (load(value + i * LANES) - predicted[i] * kept) * all(shares[head]);
            predicted[i] = all(0);
        }
        ROLLED for (int64_t at = 0; at < size; at++) {
            const Floats k = all(key[at]), q = all(query[at]), next = all(next_key[at]);
            UNROLLED for (int i = 0; i < VECTORS; i++) {
                const Floats state = fused(load(from + at * STRIP + i * LANES), kept, k * written[i]);
                store(to + at * STRIP + i * LANES, state);
                attended[i] = fused(q, state, attended[i]);
                predicted[i] = fused(next, state, predicted[i]);
            }
        }
        UNROLLED for (int i = 0; i < VECTORS; i++)
            store(job->y + row * heads * job->value_size + column + i * LANES, attended[i]);
        from = to;
    }
}

const char *gated_delta(Call *call) {
    const Tensor x = input(call, 0), gates = input(call, 1), tail = input(call, 2), matrices = input(call, 3);
    const Tensor taps = input(call, 4), rates = input(call, 5), settled = input(call, 6);
    const char *misfit = "a delta rule's states and weights do not fit its input";
    if (x.rank != 3 || !x.count || matrices.rank != 4 || !matrices.count || settled.count != 1) return misfit;
    const int64_t batch = x.shape[0], rows = batch * x.shape[1], values = matrices.shape[1] * matrices.width;
    Job job = {.x = x.data, .gates = gates.data, .tail = tail.data, .matrices = matrices.data, .taps = taps.data,
               .rates = rates.data, .new = x.shape[1], .settled = *(int32_t *)settled.data, .width = x.width,
               .count = taps.count / x.width, .heads = matrices.shape[1], .key_size = matrices.shape[2],
               .value_size = matrices.width, .key_heads = (x.width - values) / 2 / matrices.shape[2]};
    if (matrices.shape[0] != batch || job.key_size % LANES || job.value_size % STRIP || job.key_heads < 1 ||
        job.heads % job.key_heads || x.width != 2 * job.key_heads * job.key_size + values || job.count < 2 ||
        taps.width != x.width || tail.count != batch * (job.count - 1) * x.width || rates.count != 2 * job.heads ||
        gates.count != rows * rates.count || job.settled < 1 || job.settled > job.new)
        return misfit;
    job.y = output(call, 0, (int64_t[]){batch, job.new, values}, 3).data;
    job.next_tail = output(call, 1, tail.shape, tail.rank).data;
    job.next_matrices = output(call, 2, matrices.shape, 4).data;
    const int64_t drafts = job.settled < job.new ? matrices.count : 0;
    job.drafts = scratch(call, (drafts + x.count + gates.count) * sizeof(float));
    if (!job.y || !job.next_tail || !job.next_matrices || !job.drafts) return "out of memory";
    job.mixed = job.drafts + drafts, job.shares = job.mixed + x.count;
    share_out(call, take_in, &job, rows);
    share_out(call, attend, &job, batch * values / STRIP);
    return 0;
}
