// What an operator may ask of the runtime. runtime.c provides it, and nothing else knows that runtime.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

enum { MOST_AXES = 6 };

typedef struct Call Call; // one run of one node

typedef struct {
    void *data; // null if an optional input was left out, or a result could not be made
    size_t rank;
    int64_t shape[MOST_AXES];
    int64_t count, width; // of all values, and along the last axis
} Tensor;

Tensor input(Call *call, size_t index);
Tensor output(Call *call, size_t index, const int64_t *shape, size_t rank);
// Working memory, or null: one piece a call, which starts on a line of the cache and lasts until the call ends.
void *scratch(Call *call, int64_t bytes);
// Runs task(job, 0) to task(job, count - 1) on the runtime's threads.
void share_out(Call *call, void (*task)(void *job, size_t index), void *job, int64_t count);

// An operator gives null, or what is wrong with its inputs.
typedef const char *Operator(Call *call);
Operator linear, norm_linear, gelu_linear, gated_linear, attention, causal_attention, depthwise, gated_delta;

static inline int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t pieces(int64_t whole, int64_t each) { return (whole + each - 1) / each; }
