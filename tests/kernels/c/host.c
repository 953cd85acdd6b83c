// Stands in for ONNX Runtime on Arm's Linux, with no C library: runs one operator of the library that it is linked to.
//
// It reads the operator's name in 32 bytes, the number of inputs, and those. It writes the results in the same form:
// a Value and then its data, padded to eight bytes.
#include <stdint.h>

typedef struct {
    int64_t bytes, rank, shape[6]; // an input that is left out has a rank of -1
} Value;

typedef intptr_t Word;
typedef Word (*Function)(Word, Word); // the first two arguments are enough for each that is called here

Word RegisterCustomOps(Word options, const void *base);

static _Alignas(64) char memory[1 << 26];
static char *unused = memory;
static Value *inputs[16], *outputs[16];
static int64_t input_count;
static Function *chosen;

static Word system_call(Word number, Word a, const void *b, Word c) {
    register Word x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = (Word)b, x2 __asm__("x2") = c;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
    return x0;
}

static Word length(const char *text) { return *text ? 1 + length(text + 1) : 0; }
static bool same(const char *a, const char *b) { return *a == *b && (!*a || same(a + 1, b + 1)); }
static Word padded(Word bytes) { return (bytes + 7) / 8 * 8; }

// What an operator has not yet written is not a number.
static void *take(Word bytes) {
    int64_t *start = (int64_t *)unused;
    for (Word i = 0; i < padded(bytes) / 8; i++) start[i] = -1;
    unused += padded(bytes);
    return start;
}

static Word nothing(void) { return 0; }
static Word fail(Word, const char *why) { return system_call(64, 2, why, length(why)), system_call(93, 1, 0, 0); }
static Word get_data(Value *value, void **data) { return *data = value + 1, 0; }
static Word get_rank(Value *value, int64_t *rank) { return *rank = value->rank, 0; }
static Word get_shape(Value *value, Value **shape) { return *shape = value, 0; }
static Word allocate(Word, Word bytes, void **to) { return *to = take(bytes), 0; }
static Word count_inputs(Word, int64_t *count) { return *count = input_count, 0; }
static Word get_input(Word, Word index, Value **to) { return *to = inputs[index]->rank < 0 ? 0 : inputs[index], 0; }

static Word add_operator(Word, Function *methods) {
    if (same((const char *)methods[2]((Word)methods, 0), memory)) chosen = methods;
    return 0;
}

static Word get_lengths(Value *value, int64_t *to, Word rank) {
    while (rank--) to[rank] = value->shape[rank];
    return 0;
}

static Word get_output(Word, Word index, const int64_t *shape, Word rank, Value **to) {
    Value *value = *to = outputs[index] = take(sizeof(Value));
    value->rank = rank, value->bytes = 4;
    while (rank--) value->bytes *= value->shape[rank] = shape[rank];
    return take(value->bytes), 0;
}

static Word parallel_for(Word, void (*task)(void *, Word), Word count, Word, void *job) {
    while (count--) task(job, count);
    return 0;
}

static void *table[300] = { // by their places in OrtApi
    [0] = fail,          [27] = add_operator, [51] = get_data,  [61] = get_rank,   [62] = get_lengths,
    [65] = get_shape,    [75] = allocate,     [88] = count_inputs, [90] = get_input, [91] = get_output,
    [274] = parallel_for,
};

static void *get_table(void) { return table; }

void _start(void) {
    for (Word count; (count = system_call(63, 0, unused, memory + sizeof memory - unused)) > 0;) unused += count;
    input_count = *(int64_t *)(memory + 32);
    char *next = memory + 40;
    for (Word i = 0; i < input_count; next += sizeof(Value) + padded(inputs[i++]->bytes)) inputs[i] = (Value *)next;
    for (int place = 0; place < 300; place++) table[place] = table[place] ?: (void *)nothing;
    RegisterCustomOps(0, (void *[]){get_table});
    if (!chosen) fail(0, "no such operator");
    chosen[18]((Word)chosen, 0); // compute
    for (Value **each = outputs; *each; each++) system_call(64, 1, *each, sizeof(Value) + padded((*each)->bytes));
    system_call(93, 0, 0, 0);
}
