// A depthwise convolution with channels last, so that linear.c can be the pointwise convolutions on either side of it.
//
// Inputs: x, [batch, rows, columns, channels]; weights, [rows, columns, channels], of odd sides; a bias; and the strides
// down and across. The edges are padded with zeros, by half of the weights' sides.
#include "operator.h"
#include "vectors.h"

enum { TOGETHER = 8 }; // neighbouring outputs, whose sums do not wait for each other

typedef struct {
    const float *x, *weights, *bias;
    float *y;
    int64_t rows, columns, channels, high, wide, down, across, output_rows, output_columns;
} Job;

// Only a single output may reach past the left or the right edge.
INLINE void convolve(const Job *job, const float *picture, float *y, int64_t top, int64_t left, int count) {
    const int64_t channels = job->channels, apart = job->across * channels;
    const int64_t first_row = -least(0, top), end_row = least(job->high, job->rows - top);
    const int64_t first = -least(0, left), end = least(job->wide, job->columns - left);
    for (int64_t at = 0; at < channels; at += LANES) {
        Floats sums[TOGETHER];
        UNROLLED for (int i = 0; i < count; i++) sums[i] = load(job->bias + at);
        for (int64_t row = first_row; row < end_row; row++) {
            ROLLED for (int64_t column = first; column < end; column++) {
                const Floats weight = load(job->weights + (row * job->wide + column) * channels + at);
                const float *x = picture + ((top + row) * job->columns + left + column) * channels + at;
                UNROLLED for (int i = 0; i < count; i++) sums[i] = fused(load(x + i * apart), weight, sums[i]);
            }
        }
        UNROLLED for (int i = 0; i < count; i++) store(y + i * channels + at, sums[i]);
    }
}

static void convolve_row(void *shared, size_t task) {
    const Job *job = shared;
    const float *picture = job->x + task / job->output_rows * job->rows * job->columns * job->channels;
    const int64_t top = task % job->output_rows * job->down - job->high / 2;
    for (int64_t column = 0; column < job->output_columns;) {
        float *y = job->y + (task * job->output_columns + column) * job->channels;
        const int64_t left = column * job->across - job->wide / 2;
        if (left >= 0 && left + (TOGETHER - 1) * job->across + job->wide <= job->columns)
            convolve(job, picture, y, top, left, TOGETHER), column += TOGETHER;
        else convolve(job, picture, y, top, left, 1), column++;
    }
}

const char *depthwise(Call *call) {
    const Tensor x = input(call, 0), weights = input(call, 1), bias = input(call, 2), strides = input(call, 3);
    const int32_t *steps = strides.data;
    if (x.rank != 4 || !x.count || x.width % 16 || weights.rank != 3 || weights.width != x.width ||
        bias.count != x.width || !(weights.shape[0] & weights.shape[1] & 1) || strides.count != 2 || steps[0] < 1 ||
        steps[1] < 1)
        return "a depthwise convolution's weights do not fit its input";
    const int64_t shape[] = {x.shape[0], pieces(x.shape[1], steps[0]), pieces(x.shape[2], steps[1]), x.width};
    Job job = {.x = x.data, .weights = weights.data, .bias = bias.data, .y = output(call, 0, shape, 4).data,
               .rows = x.shape[1], .columns = x.shape[2], .channels = x.width, .high = weights.shape[0],
               .wide = weights.shape[1], .down = steps[0], .across = steps[1], .output_rows = shape[1],
               .output_columns = shape[2]};
    if (!job.y) return "out of memory";
    share_out(call, convolve_row, &job, shape[0] * shape[1]);
    return 0;
}
