// Our operators as ONNX Runtime's custom operators. Its C interface only ever grows at the end, so the few places
// that we use in its tables are named here, and no header of any one release is needed.
#include "operator.h"

enum { INTERFACE = 17, FAILURE = 1, OPTIONAL = 1 };
enum { F32 = 1, U8 = 2, I8 = 3, I32 = 6 }; // ONNX's codes
enum { MOST_PORTS = 8 };

typedef struct Status Status;
typedef struct Value Value;
typedef struct Shape Shape;
typedef struct Domain Domain;
typedef struct Memory Memory;
typedef struct Allocator Allocator;
typedef struct Row Row;

// Places in OrtApi, and what is at each.
#define FUNCTION(place, result, ...) ((result(*)(__VA_ARGS__))table[place])
#define new_status FUNCTION(0, Status *, int, const char *)
#define new_domain FUNCTION(26, Status *, const char *, Domain **)
#define add_operator FUNCTION(27, Status *, Domain *, const void *)
#define add_domain FUNCTION(28, Status *, void *, Domain *)
#define get_data FUNCTION(51, Status *, Value *, void **)
#define get_rank FUNCTION(61, Status *, Shape *, size_t *)
#define get_lengths FUNCTION(62, Status *, Shape *, int64_t *, size_t)
#define get_shape FUNCTION(65, Status *, Value *, Shape **)
#define allocate FUNCTION(75, Status *, Allocator *, size_t, void **)
#define give_back FUNCTION(76, Status *, Allocator *, void *)
#define count_inputs FUNCTION(88, Status *, void *, size_t *)
#define get_input FUNCTION(90, Status *, void *, size_t, Value **)
#define get_output FUNCTION(91, Status *, void *, size_t, const int64_t *, size_t, Value **)
#define free_status FUNCTION(93, void, Status *)
#define free_shape FUNCTION(99, void, Shape *)
#define free_allocator FUNCTION(132, void, Allocator *)
#define get_memory FUNCTION(194, Status *, Value *, Memory **)
#define get_allocator FUNCTION(253, Status *, void *, Memory *, Allocator **)
#define parallel_for FUNCTION(274, Status *, void *, void (*)(void *, size_t), size_t, size_t, void *)

static void (*const *table)(void);

struct Call {
    void *context;
    Status *fault; // the first
    Allocator *allocator;
    void *scratch;
};

static int succeeds(Call *call, Status *status) {
    if (status && call->fault) free_status(status);
    else if (status) call->fault = status;
    return !status;
}

static Tensor describe(Call *call, Value *value) {
    Tensor tensor = {0};
    Shape *shape;
    if (!value || !succeeds(call, get_shape(value, &shape))) return tensor;
    if (succeeds(call, get_rank(shape, &tensor.rank)) && tensor.rank <= MOST_AXES &&
        succeeds(call, get_lengths(shape, tensor.shape, tensor.rank)) &&
        succeeds(call, get_data(value, &tensor.data))) {
        tensor.count = tensor.width = 1;
        for (size_t axis = 0; axis < tensor.rank; axis++) tensor.count *= tensor.width = tensor.shape[axis];
    }
    free_shape(shape);
    return tensor;
}

Tensor input(Call *call, size_t index) {
    size_t given = 0;
    Value *value = 0;
    if (succeeds(call, count_inputs(call->context, &given)) && index < given)
        succeeds(call, get_input(call->context, index, &value));
    return describe(call, value);
}

Tensor output(Call *call, size_t index, const int64_t *shape, size_t rank) {
    Value *value = 0;
    succeeds(call, get_output(call->context, index, shape, rank, &value));
    return describe(call, value);
}

// Not a result that the graph leaves unused: the runtime would keep each of those to the end of the run.
void *scratch(Call *call, int64_t bytes) {
    Value *first;
    Memory *memory;
    if (succeeds(call, get_input(call->context, 0, &first)) && succeeds(call, get_memory(first, &memory)) &&
        succeeds(call, get_allocator(call->context, memory, &call->allocator)))
        succeeds(call, allocate(call->allocator, bytes + 63, &call->scratch));
    return (void *)(((uintptr_t)call->scratch + 63) / 64 * 64);
}

void share_out(Call *call, void (*task)(void *, size_t), void *job, int64_t count) {
    if (count == 1) task(job, 0);
    else succeeds(call, parallel_for(call->context, task, count, 0, job));
}

// OrtCustomOp, as of INTERFACE.
typedef struct {
    uint32_t version;
    void *old_create;
    const char *(*name)(const Row *);
    const char *(*provider)(const Row *);
    int (*input_type)(const Row *, size_t);
    size_t (*inputs)(const Row *);
    int (*output_type)(const Row *, size_t);
    size_t (*outputs)(const Row *);
    void *old_compute;
    void (*destroy)(const Row *);
    int (*input_need)(const Row *, size_t);
    int (*output_need)(const Row *, size_t);
    int (*input_memory)(const Row *, size_t);
    void *variadic[4];
    Status *(*create)(const Row *, const void *, const void *, const Row **);
    Status *(*compute)(const Row *, void *);
    void *infer_shapes, *first_version, *last_version;
} Methods;

struct Row {
    Methods methods;
    const char *name;
    Operator *run;
    uint8_t inputs[MOST_PORTS + 1], outputs[MOST_PORTS + 1]; // their types, and then zeros
};

static size_t listed(const uint8_t *types) { return *types ? 1 + listed(types + 1) : 0; }
static const char *name(const Row *row) { return row->name; }
static const char *provider(const Row *) { return "CPUExecutionProvider"; }
static int input_type(const Row *row, size_t index) { return row->inputs[index]; }
static size_t inputs(const Row *row) { return listed(row->inputs); }
static int output_type(const Row *row, size_t index) { return row->outputs[index]; }
static size_t outputs(const Row *row) { return listed(row->outputs); }
static void destroy(const Row *) {}
static int optional(const Row *, size_t) { return OPTIONAL; } // each operator looks for what it needs
static int usual(const Row *, size_t) { return 0; }

static Status *create(const Row *row, const void *, const void *, const Row **kernel) {
    *kernel = row; // a node has no state of its own
    return 0;
}

static Status *compute(const Row *row, void *context) {
    Call call = {.context = context};
    const char *complaint = row->run(&call);
    if (call.scratch) succeeds(&call, give_back(call.allocator, call.scratch));
    if (call.allocator) free_allocator(call.allocator);
    return call.fault || !complaint ? call.fault : new_status(FAILURE, complaint);
}

#define METHODS                                                                                                       \
    {.version = INTERFACE, .name = name, .provider = provider, .input_type = input_type, .inputs = inputs,            \
     .output_type = output_type, .outputs = outputs, .destroy = destroy, .input_need = optional,                      \
     .output_need = usual, .input_memory = usual, .create = create, .compute = compute}

static const Row ROWS[] = {
    {METHODS, "Linear", linear, {F32, U8, F32, I8, F32}, {F32}},
    {METHODS, "NormLinear", norm_linear, {F32, U8, F32, I8, F32, F32, F32, F32}, {F32}},
    {METHODS, "GeluLinear", gelu_linear, {F32, U8, F32, I8, F32}, {F32}},
    {METHODS, "GatedLinear", gated_linear, {F32, U8, F32, I8, F32}, {F32}},
    {METHODS, "Attention", attention, {F32, I32}, {F32}},
    {METHODS, "CausalAttention", causal_attention, {F32, F32, F32, I32, F32, F32}, {F32, F32, F32}},
    {METHODS, "GatedDelta", gated_delta, {F32, F32, F32, F32, F32, F32, I32}, {F32, F32, F32}},
    {METHODS, "Depthwise", depthwise, {F32, F32, F32, I32}, {F32}},
};

typedef struct {
    void (*const *(*table)(uint32_t version))(void);
} Base;

EXPORTED Status *RegisterCustomOps(void *options, const Base *base) {
    table = base->table(INTERFACE);
    Domain *domain; // must outlive the session, so it is never freed: a hundred bytes for each graph that is opened
    Status *fault = new_domain(DOMAIN_NAME, &domain);
    for (size_t index = 0; !fault && index < sizeof ROWS / sizeof *ROWS; index++)
        fault = add_operator(domain, &ROWS[index]);
    return fault ? fault : add_domain(options, domain);
}

#ifdef _WIN32
// What a C library would have brought.
int _fltused;
int DllMainCRTStartup(void *, unsigned, void *) { return 1; }

// The stack grows a page at a time, so a function with a larger frame has each of its pages read first, from the top.
#ifdef __aarch64__ // the frame has 16 * x15 bytes, and only x16 and x17 may change
__asm__(".text; .p2align 2; .globl __chkstk; __chkstk:\n"
        "mov x16, sp; sub x17, x16, x15, lsl #4\n"
        "1: sub x16, x16, #4096; cmp x16, x17; csel x16, x16, x17, hi; ldr xzr, [x16]; b.hi 1b\n"
        "ret");
#else // the frame has rax bytes, and no register may change
__asm__(".text; .globl ___chkstk_ms; ___chkstk_ms:\n"
        "push %rcx; push %rdx; lea 24(%rsp), %rcx; mov %rcx, %rdx; sub %rax, %rdx\n"
        "1: sub $4096, %rcx; cmp %rdx, %rcx; cmovb %rdx, %rcx; test %al, (%rcx); cmp %rdx, %rcx; ja 1b\n"
        "pop %rdx; pop %rcx; ret");
#endif
#endif
