/* A mock of librknnrt and librknnmrt. It runs no model: it answers queries, records inputs, and hands back
 * designed outputs. The entry points that record are the capture library's own, which call `mock_NAME` here. */
#include "description.h"

struct Model;
static __thread const void *caller;
static __thread struct Model *last_loaded;

#define FORWARD(result, function, ...) result = mock_##function(__VA_ARGS__)
#define NOTE_CALLER() (caller = CALLER)
#define LOADED_MODEL(model, size, extend) last_loaded
#define DEFAULT_FRAMES (getenv("PREPROC_GUARD_CAPTURE_DIR") ? 100 : 0)

static __typeof__(rknn_init) mock_rknn_init;
static __typeof__(rknn_dup_context) mock_rknn_dup_context;
static __typeof__(rknn_destroy) mock_rknn_destroy;
static __typeof__(rknn_query) mock_rknn_query;
static __typeof__(rknn_inputs_set) mock_rknn_inputs_set;
static __typeof__(rknn_set_io_mem) mock_rknn_set_io_mem;
static __typeof__(rknn_destroy_mem) mock_rknn_destroy_mem;
static __typeof__(rknn_run) mock_rknn_run;
static __typeof__(rknn_set_input_shapes) mock_rknn_set_input_shapes;
#define mock_rknn_set_input_shape(handle, attr) mock_rknn_set_input_shapes(handle, 1, attr)

#include "rknn_capture.c"

#define REFUSE(code, function, rule, ...) return refuse(function, caller, rule, __VA_ARGS__), code

typedef struct {
    const rknn_tensor_mem *owner;
    rknn_tensor_mem memory;
    rknn_tensor_type type;
    rknn_tensor_format format;
} BoundOutput;

typedef struct Session {
    struct Session *next;
    rknn_context handle;
    Model *file;
    const Description *model;
    const Tensor *inputs, *outputs; /* For the current shape. */
    int is_answered;
    BoundOutput bound[];
} Session;

static pthread_mutex_t sessions_mutex = PTHREAD_MUTEX_INITIALIZER;
static Session *sessions;
static rknn_context last_handle = 0x1000;
static unsigned long answered_runs;

static Session *session_of(rknn_context handle) {
    pthread_mutex_lock(&sessions_mutex);
    Session *session = sessions;
    while (session && session->handle != handle) session = session->next;
    pthread_mutex_unlock(&sessions_mutex);
    return session;
}

#define SESSION(function, handle)              \
    Session *session = session_of(handle);     \
    if (!session) REFUSE(RKNN_ERR_CTX_INVALID, function, "context", "the context was never made, or is destroyed")
#define ONLY_IF(is_there, function) \
    if (!(is_there)) REFUSE(RKNN_ERR_FAIL, function, "chip", "the %s does not have this function", session->model->chip)

static void note_input(const Session *session) { report("fed", caller, ",\"model\":\"%s\"", session->file->id); }

/* For the harness, in each fork. */
void preproc_guard_capture_configure(void) {
    pthread_once(&once, configure);
    read_settings();
}

/* A library's constructor may have loaded one before the harness starts. */
int preproc_guard_has_loaded_a_model(void) { return models != NULL; }

static void choose_shape(Session *session, uint32_t shape) {
    const Description *model = session->model;
    session->inputs = model->tensors + shape * (model->input_count + model->output_count);
    session->outputs = session->inputs + model->input_count;
}

static int open_session(rknn_context *handle, Model *file, const Description *model) {
    Session *session = calloc(1, sizeof *session + model->output_count * sizeof *session->bound);
    if (!session) return RKNN_ERR_MALLOC_FAIL;
    session->file = file;
    session->model = model;
    choose_shape(session, 0);
    pthread_mutex_lock(&sessions_mutex);
    *handle = session->handle = ++last_handle;
    session->next = sessions;
    sessions = session;
    pthread_mutex_unlock(&sessions_mutex);
    return RKNN_SUCC;
}

static int mock_rknn_init(rknn_context *handle, void *bytes, uint32_t size, uint32_t flags, rknn_init_extend *extend) {
    (void)flags;
    if (!handle || !bytes) REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_init", "argument", "the context or the model is null");
    const char *path = !size ? bytes : preproc_guard_model_path ? preproc_guard_model_path(size) : "";
    pthread_once(&once, configure);
    lock();
    last_loaded = size ? model_of(bytes, size, path) : model_at(path, extend);
    unlock();
    const Description *model = last_loaded ? describe_model(last_loaded->id, size ? bytes : NULL, size, path) : NULL;
    if (!model) REFUSE(RKNN_ERR_MODEL_INVALID, "rknn_init", "model", "the model cannot be read");
    return open_session(handle, last_loaded, model);
}

static int mock_rknn_dup_context(rknn_context *original, rknn_context *copy) {
    SESSION("rknn_dup_context", original && copy ? *original : 0);
    ONLY_IF(!session->model->is_zero_copy_only, "rknn_dup_context");
    return open_session(copy, session->file, session->model);
}

static int mock_rknn_destroy(rknn_context handle) {
    pthread_mutex_lock(&sessions_mutex);
    Session **link = &sessions;
    while (*link && (*link)->handle != handle) link = &(*link)->next;
    Session *session = *link;
    if (session) *link = session->next;
    pthread_mutex_unlock(&sessions_mutex);
    int result = session ? RKNN_SUCC : RKNN_ERR_CTX_INVALID;
    free(session);
    return result;
}

/* ---- Queries ---- */

static int answer(void *to, uint32_t room, const void *from, size_t size) {
    if (room < size)
        REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_query", "argument", "the answer needs %zu bytes, not %u", size, room);
    memcpy(to, from, size);
    return RKNN_SUCC;
}

static int answer_attr(const Tensor *tensors, uint32_t count, int view, rknn_tensor_attr *attr, uint32_t room) {
    /* Before SDK 1.3 it was shorter, and the first NPUs' runtime means other things by the same fields. */
    if (room == offsetof(rknn_tensor_attr, w_stride) || room == offsetof(rknn_tensor_attr, h_stride))
        REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_query", "lacking",
               "its rknn_api.h is older than SDK 1.3, which the mock lacks. Build it with a newer one");
    if (room >= sizeof *attr && attr->index >= count)
        REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_query", "model", "the index is %u, of %u tensors", attr->index, count);
    return answer(attr, room, &tensors[room < sizeof *attr ? 0 : attr->index].views[view], sizeof *attr);
}

static int answer_shapes(const Description *model, rknn_input_range *range, uint32_t room) {
    if (room < sizeof *range || range->index >= model->input_count)
        REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_query", "model", "the size or the index of rknn_input_range is wrong");
    range->shape_number = model->shape_count > 1 ? model->shape_count : 0;
    for (uint32_t i = 0; i < model->shape_count; i++) {
        const rknn_tensor_attr *attr = model->tensors[i * (model->input_count + model->output_count) + range->index].views;
        memcpy(range->dyn_range[i], attr->dims, sizeof attr->dims);
        memcpy(range->name, attr->name, sizeof attr->name);
        range->n_dims = attr->n_dims;
        range->fmt = attr->fmt;
    }
    return RKNN_SUCC;
}

static int mock_rknn_query(rknn_context handle, rknn_query_cmd command, void *to, uint32_t room) {
    static const rknn_sdk_version versions = {"2.3.2 (preproc-guard mock)", "0.9.8"};
    static char no_profile[] = "The mock runs no model.\n";
    SESSION("rknn_query", handle);
    if (!to) REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_query", "argument", "the answer's address is null");
    const Description *model = session->model;
    const Tensor *first = model->tensors, *inputs = session->inputs, *outputs = session->outputs;
    uint32_t ins = model->input_count, outs = model->output_count;
    int is_timing = command == RKNN_QUERY_PERF_DETAIL || command == RKNN_QUERY_PERF_RUN;
    if (model->is_zero_copy_only ? is_timing || command > RKNN_QUERY_DEVICE_MEM_INFO : command == RKNN_QUERY_DEVICE_MEM_INFO)
        REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_query", "chip", "the %s does not answer query %d", model->chip, command);
    switch (command) {
    case RKNN_QUERY_IN_OUT_NUM: return answer(to, room, &(rknn_input_output_num){ins, outs}, 8);
    case RKNN_QUERY_INPUT_ATTR: return answer_attr(first, ins, PLAIN, to, room);
    case RKNN_QUERY_NATIVE_INPUT_ATTR: return answer_attr(first, ins, NATIVE, to, room);
    case RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR: return answer_attr(first, ins, NATIVE_NHWC, to, room);
    case RKNN_QUERY_OUTPUT_ATTR: return answer_attr(first + ins, outs, PLAIN, to, room);
    case RKNN_QUERY_NATIVE_OUTPUT_ATTR: return answer_attr(first + ins, outs, NATIVE, to, room);
    case RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR: return answer_attr(first + ins, outs, NATIVE_NHWC, to, room);
    case RKNN_QUERY_CURRENT_INPUT_ATTR: return answer_attr(inputs, ins, PLAIN, to, room);
    case RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR: return answer_attr(inputs, ins, NATIVE, to, room);
    case RKNN_QUERY_CURRENT_OUTPUT_ATTR: return answer_attr(outputs, outs, PLAIN, to, room);
    case RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR: return answer_attr(outputs, outs, NATIVE, to, room);
    case RKNN_QUERY_INPUT_DYNAMIC_RANGE: return answer_shapes(model, to, room);
    case RKNN_QUERY_SDK_VERSION: return answer(to, room, &versions, sizeof versions);
    case RKNN_QUERY_CUSTOM_STRING: return answer(to, room, &model->custom, sizeof model->custom);
    case RKNN_QUERY_PERF_RUN: return answer(to, room, &(rknn_perf_run){1}, sizeof(rknn_perf_run));
    case RKNN_QUERY_PERF_DETAIL:
        return answer(to, room, &(rknn_perf_detail){no_profile, sizeof no_profile - 1}, sizeof(rknn_perf_detail));
    case RKNN_QUERY_MEM_SIZE: /* Older SDKs have a shorter struct. The program may allocate this much. */
        memset(to, 0, room);
        return answer(to, room, (uint32_t[]){PAGE, PAGE}, 8);
    default: REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_query", "lacking", "the mock does not answer query %d", command);
    }
}

int rknn_query(rknn_context handle, rknn_query_cmd command, void *to, uint32_t room) {
    caller = CALLER;
    return mock_rknn_query(handle, command, to, room);
}

/* ---- Inputs ---- */

static int has_shape(const rknn_tensor_attr *own, const rknn_tensor_attr *given) {
    const uint32_t *dims = given->dims, as_pixels[] = {dims[0], dims[2], dims[3], dims[1]};
    if (own->fmt == RKNN_TENSOR_NHWC && given->fmt == RKNN_TENSOR_NCHW) dims = as_pixels;
    return memcmp(own->dims, dims, own->n_dims * sizeof *dims) == 0;
}

static int mock_rknn_set_input_shapes(rknn_context handle, uint32_t count, rknn_tensor_attr attrs[]) {
    SESSION("rknn_set_input_shapes", handle);
    const Description *model = session->model;
    ONLY_IF(!model->is_zero_copy_only, "rknn_set_input_shapes");
    for (uint32_t shape = 0; attrs && shape < model->shape_count; shape++) {
        const Tensor *inputs = model->tensors + shape * (model->input_count + model->output_count);
        uint32_t i = 0;
        while (i < count && attrs[i].index < model->input_count && has_shape(inputs[attrs[i].index].views, &attrs[i])) i++;
        if (i == count) return choose_shape(session, shape), RKNN_SUCC;
    }
    REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_set_input_shapes", "model", "the model was not built for that shape");
}

static int mock_rknn_inputs_set(rknn_context handle, uint32_t count, rknn_input inputs[]) {
    SESSION("rknn_inputs_set", handle);
    note_input(session);
    ONLY_IF(!session->model->is_zero_copy_only, "rknn_inputs_set");
    uint32_t known = session->model->input_count;
    if (!inputs || count > known)
        REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_inputs_set", "model", "it is given %u inputs, of %u", inputs ? count : 0, known);
    for (const rknn_input *input = inputs; input < inputs + count; input++) {
        if (input->index >= known)
            REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_inputs_set", "model", "the index is %u, of %u inputs", input->index, known);
        const rknn_tensor_attr *own = session->inputs[input->index].views;
        size_t needed = own->n_elems * width_of(input->pass_through ? own->type : input->type);
        if (!input->buf || input->size < needed)
            REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_inputs_set", "input", "input %u has %u bytes, and needs %zu",
                   input->index, input->buf ? input->size : 0, needed);
        /* The real runtime logs this too, and may return 0 all the same. */
        if (!input->pass_through && input->fmt == RKNN_TENSOR_NCHW && own->fmt == RKNN_TENSOR_NHWC && own->dims[3] > 1)
            refuse("rknn_inputs_set", caller, "input", "only NHWC can be normalised, and the input is NCHW");
    }
    return RKNN_SUCC;
}

static int mock_rknn_set_io_mem(rknn_context handle, rknn_tensor_mem *memory, rknn_tensor_attr *attr) {
    SESSION("rknn_set_io_mem", handle);
    if (!memory || !attr) REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_set_io_mem", "model", "the memory or the attr is null");
    int takes_in = is_input(&(Context){.handle = handle, .shape_query = RKNN_QUERY_INPUT_ATTR}, attr);
    if (takes_in) note_input(session);
    if (!takes_in && attr->index >= session->model->output_count)
        REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_set_io_mem", "model", "the model has no tensor %u", attr->index);
    const rknn_tensor_attr *views = (takes_in ? session->inputs : session->outputs)[attr->index].views;
    const rknn_tensor_attr *own = &views[takes_in || attr->fmt == RKNN_TENSOR_NC1HWC2 ? NATIVE : PLAIN];
    size_t needed = own->size_with_stride / width_of(own->type) * width_of(attr->pass_through ? own->type : attr->type);
    if (memory->size < needed) {
        refuse("rknn_set_io_mem", caller, takes_in ? "input" : "model", "the memory for %s has %u bytes, and needs %zu",
               own->name, memory->size, needed);
        if (takes_in || !FORGIVES_OUTPUTS) return RKNN_ERR_PARAM_INVALID;
    }
    if (!takes_in) session->bound[attr->index] = (BoundOutput){memory, *memory, attr->type, attr->fmt};
    return RKNN_SUCC;
}

static int mock_rknn_destroy_mem(rknn_context handle, rknn_tensor_mem *memory) {
    (void)handle;
    if (!memory) return RKNN_ERR_PARAM_INVALID;
    pthread_mutex_lock(&sessions_mutex);
    for (Session *session = sessions; session; session = session->next)
        for (uint32_t i = 0; i < session->model->output_count; i++)
            if (session->bound[i].owner == memory) session->bound[i].owner = NULL;
    pthread_mutex_unlock(&sessions_mutex);
    release_memory(memory);
    return RKNN_SUCC;
}

/* ---- Outputs ---- */

static void hand_over(const Session *session, uint32_t index, rknn_tensor_type type, rknn_tensor_format format,
                      void *to, size_t room) {
    write_output(session->model, &session->outputs[index], type, format, session->is_answered, to, room);
    if (session->is_answered)
        report("output", caller, ",\"index\":%u,\"type\":\"%s\",\"format\":\"%s\"", index, type_name(type), format_name(format));
}

static int mock_rknn_run(rknn_context handle, rknn_run_extend *extend) {
    (void)extend;
    SESSION("rknn_run", handle);
    /* Warm-up frames come before the one that holds the image. */
    session->is_answered =
        session->model->has_values && __atomic_fetch_add(&answered_runs, 1, __ATOMIC_RELAXED) >= settings.skip;
    if (session->is_answered && preproc_guard_note_answer) preproc_guard_note_answer();
    for (uint32_t i = 0; i < session->model->output_count; i++) {
        const BoundOutput *bound = &session->bound[i];
        const rknn_tensor_mem *memory = &bound->memory;
        if (!bound->owner || memory->offset < 0) continue;
        size_t extent = (size_t)memory->offset + memory->size;
        char *start = memory->virt_addr ? memory->virt_addr : mmap(NULL, extent, PROT_WRITE, MAP_SHARED, memory->fd, 0);
        if (start == MAP_FAILED) continue;
        hand_over(session, i, bound->type, bound->format, start + memory->offset, memory->size);
        if (!memory->virt_addr) munmap(start, extent);
    }
    return RKNN_SUCC;
}

int rknn_outputs_get(rknn_context handle, uint32_t count, rknn_output outputs[], rknn_output_extend *extend) {
    (void)extend;
    caller = CALLER;
    SESSION("rknn_outputs_get", handle);
    ONLY_IF(!session->model->is_zero_copy_only, "rknn_outputs_get");
    uint32_t known = session->model->output_count;
    if (!outputs || count > known)
        REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_outputs_get", "model", "it is asked for %u outputs, of %u", count, known);
    /* Rockchip's own demos leave every index at 0, and get the outputs in order. */
    int is_by_index = 0;
    for (uint32_t i = 0; i < count; i++) is_by_index |= outputs[i].index != 0;
    for (uint32_t i = 0; i < count; i++) is_by_index &= outputs[i].index < known;
    for (uint32_t i = 0; i < count; i++) {
        rknn_output *output = &outputs[i];
        uint32_t index = is_by_index ? output->index : i;
        const rknn_tensor_attr *own = session->outputs[index].views;
        rknn_tensor_type type = output->want_float ? RKNN_TENSOR_FLOAT32 : own->type;
        size_t size = own->n_elems * width_of(type), room = size;
        if (output->is_prealloc && (!output->buf || output->size < size))
            REFUSE(RKNN_ERR_PARAM_INVALID, "rknn_outputs_get", "model", "output %u has %u bytes, and needs %zu", index,
                   output->buf ? output->size : 0, size);
        if (output->is_prealloc) room = output->size;
        else if (session->outputs[index].type == RKNN_TENSOR_FLOAT32) room = own->n_elems * sizeof(float);
        if (!output->is_prealloc && !(output->buf = calloc(room, 1))) return RKNN_ERR_MALLOC_FAIL;
        output->index = index;
        output->size = output->is_prealloc ? output->size : (uint32_t)size;
        hand_over(session, index, type, own->fmt, output->buf, room);
    }
    return RKNN_SUCC;
}

int rknn_outputs_release(rknn_context handle, uint32_t count, rknn_output outputs[]) {
    caller = CALLER;
    SESSION("rknn_outputs_release", handle);
    for (uint32_t i = 0; outputs && i < count; i++)
        if (!outputs[i].is_prealloc) free(outputs[i].buf), outputs[i].buf = NULL;
    return RKNN_SUCC;
}

/* ---- What changes nothing here ---- */

static int use_cores(const char *function, rknn_context handle) {
    SESSION(function, handle);
    ONLY_IF(session->model->has_several_cores, function);
    return RKNN_SUCC;
}

int rknn_set_core_mask(rknn_context handle, rknn_core_mask mask) {
    return (void)mask, caller = CALLER, use_cores(__func__, handle);
}

int rknn_set_batch_core_num(rknn_context handle, int count) {
    return (void)count, caller = CALLER, use_cores(__func__, handle);
}

#define SUCCEEDS(function) \
    int succeeding_##function(void) __asm__(#function); \
    int succeeding_##function(void) { return RKNN_SUCC; }
SUCCEEDS(rknn_wait)
SUCCEEDS(rknn_mem_sync)
SUCCEEDS(rknn_set_weight_mem)
SUCCEEDS(rknn_set_internal_mem)
SUCCEEDS(rknn_register_custom_ops)

#define LACKS(function, result) \
    long function(void) { return refuse(#function, CALLER, "lacking", "the mock runtime lacks this function"), result; }
LACKS(rknn_create_mem_from_mb_blk, 0)
LACKS(rknn_custom_op_get_op_attr, RKNN_ERR_FAIL)
LACKS(rknn_matmul_create, RKNN_ERR_FAIL)
LACKS(rknn_matmul_create_dynamic_shape, RKNN_ERR_FAIL)
LACKS(rknn_matmul_set_io_mem, RKNN_ERR_FAIL)
LACKS(rknn_matmul_set_core_mask, RKNN_ERR_FAIL)
LACKS(rknn_matmul_set_quant_params, RKNN_ERR_FAIL)
LACKS(rknn_matmul_get_quant_params, RKNN_ERR_FAIL)
LACKS(rknn_matmul_set_dynamic_shape, RKNN_ERR_FAIL)
LACKS(rknn_matmul_run, RKNN_ERR_FAIL)
LACKS(rknn_matmul_destroy, RKNN_ERR_FAIL)
LACKS(rknn_B_normal_layout_to_native_layout, RKNN_ERR_FAIL)
