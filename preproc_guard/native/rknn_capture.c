/* Records what an application hands to the RKNN runtime, for `preproc-guard check`.
 *
 *     cc -O2 -shared -fPIC -I SDK/include -o librknn_capture.so rknn_capture.c -ldl -pthread
 *     LD_PRELOAD=./librknn_capture.so PREPROC_GUARD_CAPTURE_NAME=cat.jpg ./app model.rknn cat.jpg
 *
 * Every call is forwarded with its own arguments, and returns the runtime's result and errno.
 *
 *     PREPROC_GUARD_CAPTURE_DIR     the folder to write to (captures)
 *     PREPROC_GUARD_CAPTURE_NAME    the image that this run reads
 *     PREPROC_GUARD_CAPTURE_FRAMES  how many frames of each model to record (100)
 *     PREPROC_GUARD_CAPTURE_SKIP    how many frames of each model to pass over first (0)
 *     PREPROC_GUARD_CAPTURE_STOP    1, or a model's id: end the application after the last recorded frame
 *     PREPROC_GUARD_CAPTURE_MODEL   0: do not copy the model, which holds the NPU's mean and std
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "rknn_api.h"

enum { MOST_INPUTS = 32, MOST_BYTES = 128 << 20, PAGE = 4096, LONGEST_NAME = 255, HEADER_BYTES = 8192 };
#define ESCAPED (3 * LONGEST_NAME + 1)

#ifndef PREPROC_GUARD_MOCK /* The mock runtime includes this file, and has its own of these and of FORWARD. */
#define NOTE_CALLER() ((void)0)
#define LOADED_MODEL(model, size, extend) (size ? model_of(model, size, "") : model_at((const char *)model, extend))
#define DEFAULT_FRAMES 100
#endif

/* Contexts that load the same bytes share one model, and so one count of frames. */
typedef struct Model {
    struct Model *next;
    char id[32], file[ESCAPED];
    unsigned long frames;
} Model;

typedef struct {
    const rknn_tensor_mem *owner; /* NULL if unbound. Only compared: the application may have freed it. */
    rknn_tensor_mem memory;
    rknn_tensor_attr attr;
    int result;
} Binding;

typedef struct Context {
    struct Context *next;
    rknn_context handle;
    Model *model;
    rknn_query_cmd shape_query, native_query;
    unsigned long frame;
    uint32_t inputs_set; /* A bit for each input given since the last run. */
    Binding bound[MOST_INPUTS];
} Context;

/* One input of one frame. */
typedef struct {
    const char *call;
    unsigned long frame, serial;
    unsigned long long time;
    Model *model;
    rknn_tensor_attr input, native, declared;
    int32_t offset;
    uint8_t *bytes;
    size_t length;
} Capture;

static struct {
    char folder[PATH_MAX], name[ESCAPED], stop[32], run[48];
    unsigned long frames, skip;
    int copies_model;
} settings;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static Model *models;
static Context *contexts;
static unsigned long serials;
static uint32_t crc_table[8][256];
/* The runtime may call its own entry points, and only the application's calls count. */
static __thread int depth;

/* ---- Text and files ---- */

static void warn_once(const char *what, const char *subject) {
    static int has_warned;
    if (!has_warned) fprintf(stderr, "preproc-guard capture: %s %s: %s\n", what, subject, strerror(errno));
    has_warned = 1;
}

static void escape(char out[ESCAPED], const char *text) {
    for (size_t i = 0; i < LONGEST_NAME && text[i]; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c < ' ' || c > '~' || strchr("\"\\%", c))
            out += sprintf(out, "%%%02X", c);
        else
            *out++ = (char)c;
    }
    *out = 0;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static uint32_t crc_of(uint32_t crc, const void *data, size_t length) {
    const uint8_t *bytes = (const uint8_t *)data;
    crc = ~crc;
    for (; length >= 8; length -= 8, bytes += 8) /* A whole model goes through here in each run. */
        crc = crc_table[7][(crc ^ bytes[0]) & 255] ^ crc_table[6][(crc >> 8 ^ bytes[1]) & 255] ^
              crc_table[5][(crc >> 16 ^ bytes[2]) & 255] ^ crc_table[4][crc >> 24 ^ bytes[3]] ^
              crc_table[3][bytes[4]] ^ crc_table[2][bytes[5]] ^ crc_table[1][bytes[6]] ^ crc_table[0][bytes[7]];
    while (length--) crc = crc_table[0][(crc ^ *bytes++) & 255] ^ (crc >> 8);
    return ~crc;
}

static unsigned long long now(void) {
    struct timespec time = {0, 0};
    clock_gettime(CLOCK_REALTIME, &time);
    return (unsigned long long)time.tv_sec * 1000000000 + (unsigned long long)time.tv_nsec;
}

typedef struct {
    const void *bytes;
    size_t length;
} Part;

static int write_all(int file, Part part) {
    for (size_t done = 0; done < part.length;) {
        ssize_t count = write(file, (const char *)part.bytes + done, part.length - done);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return 0;
    }
    return 1;
}

static void make_folder(void) {
    char path[PATH_MAX];
    strcpy(path, settings.folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0777);
    }
    mkdir(path, 0777);
}

/* The file appears whole or not at all. */
static void save(const char *name, const Part *parts, int count) {
    char path[PATH_MAX + 128], draft[PATH_MAX + 160];
    snprintf(path, sizeof path, "%s/%s", settings.folder, name);
    snprintf(draft, sizeof draft, "%s/.%ld-%s", settings.folder, (long)getpid(), name);
    size_t total = 0;
    for (int i = 0; i < count; i++) total += parts[i].length;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && total > limit.rlim_cur) { /* The write would raise SIGXFSZ. */
        errno = EFBIG;
        warn_once("cannot write", path);
        return;
    }
    make_folder();
    int file = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), is_whole = file >= 0;
    for (int i = 0; i < count && is_whole; i++) is_whole = write_all(file, parts[i]);
    if (file >= 0 && close(file) != 0) is_whole = 0;
    if (is_whole && rename(draft, path) == 0) return;
    warn_once("cannot write", path);
    if (file >= 0) unlink(draft);
}

/* How many bytes could be copied. Through a pipe, a bad address is an error instead of a crash. */
static size_t copy_readable(void *to, const void *from, size_t length) {
    int ends[2];
    size_t done = 0;
    if (!from || pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return 0;
    while (done < length) {
        uintptr_t address = (uintptr_t)from + done;
        size_t step = PAGE - address % PAGE;
        ssize_t count = write(ends[1], (const void *)address, step < length - done ? step : length - done);
        if (count <= 0 || read(ends[0], (char *)to + done, (size_t)count) != count) break;
        done += (size_t)count;
    }
    close(ends[0]);
    close(ends[1]);
    return done;
}

/* ---- Settings and the lock ---- */

static const char *setting(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static unsigned long number_setting(const char *name, unsigned long otherwise) {
    const char *text = setting(name, NULL);
    if (!text) return otherwise;
    unsigned long number = 0; /* A new C library's strtoul has a name that a board's older one lacks. */
    for (size_t i = 0; i < 9 && text[i] >= '0' && text[i] <= '9'; i++) {
        number = 10 * number + (unsigned long)(text[i] - '0');
        if (!text[i + 1]) return number;
    }
    fprintf(stderr, "preproc-guard capture: %s is not a count, so %lu is used\n", name, otherwise);
    return otherwise;
}

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void read_settings(void) {
    const char *folder = setting("PREPROC_GUARD_CAPTURE_DIR", "captures");
    char here[PATH_MAX / 2];
    if (*folder == '/' || !getcwd(here, sizeof here)) *here = 0;
    snprintf(settings.folder, sizeof settings.folder, "%s%s%s", here, *here ? "/" : "", folder);
    escape(settings.name, base_name(setting("PREPROC_GUARD_CAPTURE_NAME", "")));
    snprintf(settings.stop, sizeof settings.stop, "%s", setting("PREPROC_GUARD_CAPTURE_STOP", ""));
    snprintf(settings.run, sizeof settings.run, "%llu-%ld", now() / 1000000, (long)getpid());
    settings.frames = number_setting("PREPROC_GUARD_CAPTURE_FRAMES", DEFAULT_FRAMES);
    settings.skip = number_setting("PREPROC_GUARD_CAPTURE_SKIP", 0);
    settings.copies_model = number_setting("PREPROC_GUARD_CAPTURE_MODEL", 1) != 0;
}

static void configure(void) {
    read_settings();
    for (uint32_t i = 0; i < 256; i++) {
        uint32_t crc = i;
        for (int bit = 0; bit < 64; bit++) {
            crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320u : 0);
            crc_table[bit / 8][i] = crc;
        }
    }
    pthread_atfork(lock, unlock, unlock);
}

/* Before the application can change folder. Another library's constructor may still call us first. */
__attribute__((constructor)) static void on_load(void) { pthread_once(&once, configure); }

typedef struct {
    int error, cancelling;
} Saved;

/* Whether this call is the application's. If so, `leave` must follow. */
static int enter(Saved *saved) {
    if (depth) return 0;
    saved->error = errno;
    depth++;
    pthread_once(&once, configure);
#ifndef __ANDROID__ /* Its threads cannot be cancelled. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved->cancelling);
#endif
    lock();
    return 1;
}

static void leave(const Saved *saved) {
    unlock();
#ifndef __ANDROID__
    pthread_setcancelstate(saved->cancelling, NULL);
#endif
    depth--;
    errno = saved->error;
}

/* ---- The runtime ---- */

#ifndef PREPROC_GUARD_MOCK
static void *find_in_runtime(const char *name, void **cache) {
    /* RTLD_NEXT does not see a runtime that came in with a plugin. */
    static const char *const libraries[] = {"librknnrt.so", "librknnmrt.so", "librknn_api.so"};
    void *found = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
    if (found) return found;
    int error = errno;
    found = dlsym(RTLD_NEXT, name);
    for (size_t i = 0; !found && i < sizeof libraries / sizeof *libraries; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        if (library) found = dlsym(library, name);
    }
    if (!found) fprintf(stderr, "preproc-guard capture: no loaded RKNN runtime has %s\n", name);
    __atomic_store_n(cache, found, __ATOMIC_RELEASE);
    errno = error;
    return found;
}

#define FORWARD(result, function, ...)                                                        \
    do {                                                                                      \
        static void *cache;                                                                   \
        __typeof__(&function) real = (__typeof__(&function))find_in_runtime(#function, &cache); \
        depth++;                                                                              \
        result = real ? real(__VA_ARGS__) : RKNN_ERR_FAIL;                                    \
        depth--;                                                                              \
    } while (0)
#endif

/* All zeros if the runtime does not answer. */
static rknn_tensor_attr query(const Context *context, rknn_query_cmd command, uint32_t index) {
    rknn_tensor_attr attr;
    int result;
    memset(&attr, 0, sizeof attr);
    attr.index = index;
    FORWARD(result, rknn_query, context->handle, command, &attr, sizeof attr);
    if (result != RKNN_SUCC) memset(&attr, 0, sizeof attr);
    return attr;
}

static rknn_input_output_num count_tensors(const Context *context) {
    rknn_input_output_num counts = {0, 0};
    int result;
    FORWARD(result, rknn_query, context->handle, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof counts);
    if (result != RKNN_SUCC) counts.n_input = counts.n_output = 0;
    if (counts.n_input > MOST_INPUTS) counts.n_input = MOST_INPUTS;
    return counts;
}

/* Inputs and outputs are both numbered from 0, so the name tells them apart, or failing that the size. */
static int is_input(const Context *context, const rknn_tensor_attr *attr) {
    rknn_input_output_num counts = count_tensors(context);
    if (attr->index >= counts.n_input) return 0;
    rknn_tensor_attr input = query(context, context->shape_query, attr->index);
    if (attr->name[0]) return strncmp(attr->name, input.name, sizeof input.name) == 0;
    if (attr->index >= counts.n_output) return 1;
    return attr->n_elems == input.n_elems &&
           attr->n_elems != query(context, RKNN_QUERY_OUTPUT_ATTR, attr->index).n_elems;
}

/* The SDK's numbers for these are never stored, so a capture does not depend on its version. */
static const char *type_name(rknn_tensor_type type) {
    switch (type) {
    case RKNN_TENSOR_FLOAT32: return "float32";
    case RKNN_TENSOR_FLOAT16: return "float16";
    case RKNN_TENSOR_INT8: return "int8";
    case RKNN_TENSOR_UINT8: return "uint8";
    case RKNN_TENSOR_INT16: return "int16";
    case RKNN_TENSOR_UINT16: return "uint16";
    case RKNN_TENSOR_INT32: return "int32";
    case RKNN_TENSOR_INT64: return "int64";
    default: return "other";
    }
}

static const char *format_name(rknn_tensor_format format) {
    if (format == RKNN_TENSOR_NHWC) return "nhwc";
    if (format == RKNN_TENSOR_NCHW) return "nchw";
    return format == RKNN_TENSOR_NC1HWC2 ? "nc1hwc2" : "other";
}

/* ---- Models and contexts ---- */

static Model *model_of(const void *bytes, size_t length, const char *path) {
    char id[sizeof models->id], name[64], copy[PATH_MAX + 64];
    snprintf(id, sizeof id, "%08x-%lu", (unsigned)crc_of(0, bytes, length), (unsigned long)length);
    for (Model *model = models; model; model = model->next)
        if (strcmp(model->id, id) == 0) return model;
    Model *model = (Model *)calloc(1, sizeof *model);
    if (!model) return NULL;
    strcpy(model->id, id);
    escape(model->file, base_name(path));
    model->next = models;
    models = model;
    snprintf(name, sizeof name, "model-%s.rknn", id);
    snprintf(copy, sizeof copy, "%s/%s", settings.folder, name);
    int is_plain = length > 4 && memcmp(bytes, "RKNN", 4) == 0;
    Part whole = {bytes, length};
    if (settings.copies_model && settings.frames && is_plain && access(copy, F_OK) != 0) save(name, &whole, 1);
    return model;
}

/* A model may lie inside a larger file. Every SDK's rknn_init_extend that can say so starts like this. */
typedef struct {
    rknn_context context;
    int32_t offset;
    uint32_t size;
} Extent;

static Model *model_at(const char *path, const rknn_init_extend *extend) {
    Extent extent;
    if (copy_readable(&extent, extend, sizeof extent) != sizeof extent) memset(&extent, 0, sizeof extent);
    void *bytes = MAP_FAILED;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    off_t size = lseek(file, 0, SEEK_END);
    if (size > 0) bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, file, 0);
    if (file >= 0) close(file);
    if (bytes == MAP_FAILED) return model_of(path, strlen(path), path);
    /* Where the SDK has no such fields, these bytes are anything, so only a model's own start confirms them. */
    int is_inside = extent.offset >= 0 && extent.size > 4 && (int64_t)extent.offset + extent.size <= size &&
                    memcmp((const char *)bytes + extent.offset, "RKNN", 4) == 0;
    Model *model = is_inside ? model_of((const char *)bytes + extent.offset, extent.size, path)
                             : model_of(bytes, (size_t)size, path);
    munmap(bytes, (size_t)size);
    return model;
}

static Context *find_context(rknn_context handle) {
    Context *context = contexts;
    while (context && context->handle != handle) context = context->next;
    return context;
}

static void remove_context(rknn_context handle) {
    for (Context **link = &contexts; *link; link = &(*link)->next) {
        Context *context = *link;
        if (context->handle != handle) continue;
        *link = context->next;
        free(context);
        return;
    }
}

static void add_context(rknn_context handle, Model *model) {
    remove_context(handle);
    Context *context = model ? (Context *)calloc(1, sizeof *context) : NULL;
    if (!context) return;
    context->handle = handle;
    context->model = model;
    context->shape_query = RKNN_QUERY_INPUT_ATTR;
    context->native_query = RKNN_QUERY_NATIVE_INPUT_ATTR;
    context->next = contexts;
    contexts = context;
}

/* ---- Frames ---- */

static int is_wanted(unsigned long frame) { return frame >= settings.skip && frame - settings.skip < settings.frames; }

static void stop_if_asked(const Model *model, unsigned long frames_done) {
    int is_asked = strcmp(settings.stop, "1") == 0 || strcmp(settings.stop, model->id) == 0;
    /* Exit handlers would tear down what the application's other threads are using. */
    if (is_asked && frames_done >= settings.skip + settings.frames) _exit(0);
}

static void begin_frame(Context *context) {
    stop_if_asked(context->model, context->model->frames);
    context->frame = context->model->frames;
    if (context->model->frames < ULONG_MAX) context->model->frames++;
    context->inputs_set = 0;
}

static void describe(Capture *capture, const Context *context, const char *call, uint32_t index) {
    memset(capture, 0, sizeof *capture);
    capture->call = call;
    capture->frame = context->frame;
    capture->serial = serials++;
    capture->time = now();
    capture->model = context->model;
    capture->input = query(context, context->shape_query, index);
    capture->input.index = index;
    capture->native = query(context, context->native_query, index);
    if (!capture->native.n_dims) capture->native = capture->input;
}

static void take_bytes(Capture *capture, const void *from, size_t length) {
    if (length > MOST_BYTES) length = MOST_BYTES;
    capture->bytes = (uint8_t *)malloc(length ? length : 1);
    if (capture->bytes) capture->length = copy_readable(capture->bytes, from, length);
}

static void write_capture(const Capture *capture, int result) {
    const rknn_tensor_attr *input = &capture->input, *declared = &capture->declared;
    char header[HEADER_BYTES], name[ESCAPED], dims[11 * RKNN_MAX_DIMS + 1] = "", file[112];
    escape(name, input->name);
    for (uint32_t i = 0; i < input->n_dims && i < RKNN_MAX_DIMS; i++)
        sprintf(dims + strlen(dims), i ? ",%u" : "%u", (unsigned)input->dims[i]);
    uint32_t scale_bits; /* printf would follow the application's locale. */
    memcpy(&scale_bits, &input->scale, sizeof scale_bits);
    int length = snprintf(
        header, sizeof header,
        "PREPROC-GUARD-CAPTURE 1\n"
        "{\"name\":\"%s\",\"run\":\"%s\",\"time_ns\":%llu,\"frame\":%lu,\"model\":\"%s\",\"model_file\":\"%s\","
        "\"call\":\"%s\",\"result\":%d,\"bytes\":%lu,"
        "\"declared\":{\"type\":\"%s\",\"fmt\":\"%s\",\"pass_through\":%s,\"size\":%u,\"offset\":%d,"
        "\"w_stride\":%u,\"h_stride\":%u},"
        "\"input\":{\"index\":%u,\"name\":\"%s\",\"dims\":[%s],\"type\":\"%s\",\"fmt\":\"%s\",\"w_stride\":%u,"
        "\"zp\":%d,\"scale_bits\":%u,\"native_fmt\":\"%s\",\"native_w_stride\":%u}}\n",
        settings.name, settings.run, capture->time, capture->frame, capture->model->id, capture->model->file,
        capture->call, result, (unsigned long)capture->length, type_name(declared->type),
        format_name(declared->fmt), declared->pass_through ? "true" : "false", (unsigned)declared->size,
        (int)capture->offset, (unsigned)declared->w_stride, (unsigned)declared->h_stride, (unsigned)input->index,
        name, dims, type_name(input->type), format_name(input->fmt), (unsigned)input->w_stride, (int)input->zp,
        (unsigned)scale_bits, format_name(capture->native.fmt), (unsigned)capture->native.w_stride);
    if (length < 0 || length >= HEADER_BYTES) return;
    uint32_t crc = crc_of(crc_of(0, header, (size_t)length), capture->bytes, capture->length);
    uint8_t tail[4] = {(uint8_t)crc, (uint8_t)(crc >> 8), (uint8_t)(crc >> 16), (uint8_t)(crc >> 24)};
    Part parts[] = {{header, (size_t)length}, {capture->bytes, capture->length}, {tail, sizeof tail}};
    snprintf(file, sizeof file, "%s-%ld-%06lu.rkcap", settings.run, (long)getpid(), capture->serial);
    save(file, parts, 3);
}

/* Returns `*count` captures, for the caller to free. */
static Capture *record_inputs(Context *context, uint32_t n_inputs, const rknn_input *inputs, uint32_t *count) {
    rknn_input given[MOST_INPUTS];
    if (context->model->frames > settings.skip + settings.frames) return NULL;
    if (n_inputs > MOST_INPUTS) n_inputs = MOST_INPUTS;
    n_inputs = (uint32_t)(copy_readable(given, inputs, n_inputs * sizeof *given) / sizeof *given);
    uint32_t indices = 0;
    for (uint32_t i = 0; i < n_inputs; i++)
        if (given[i].index < MOST_INPUTS) indices |= 1u << given[i].index;
    if (!indices) return NULL;
    /* Inputs may come one call at a time. One that comes again belongs to the next frame. */
    if (!context->inputs_set || (context->inputs_set & indices)) begin_frame(context);
    context->inputs_set |= indices;
    Capture *captures = is_wanted(context->frame) ? (Capture *)calloc(n_inputs, sizeof *captures) : NULL;
    uint32_t known = captures ? count_tensors(context).n_input : 0;
    for (uint32_t i = 0; i < n_inputs; i++) {
        if (given[i].index >= known) continue;
        Capture *capture = &captures[(*count)++];
        describe(capture, context, "rknn_inputs_set", given[i].index);
        capture->declared.type = given[i].type;
        capture->declared.fmt = given[i].fmt;
        capture->declared.pass_through = given[i].pass_through;
        capture->declared.size = given[i].size;
        take_bytes(capture, given[i].buf, given[i].size);
        write_capture(capture, RKNN_SUCC); /* Now, since a wrongly described buffer can crash the runtime. */
    }
    return captures;
}

static void record_binding(const Context *context, uint32_t index) {
    const Binding *binding = &context->bound[index];
    const rknn_tensor_mem *memory = &binding->memory;
    Capture capture;
    describe(&capture, context, "rknn_set_io_mem", index);
    capture.declared = binding->attr;
    capture.declared.size = memory->size;
    capture.offset = memory->offset;
    /* The memory may be a large pool, of which even the widest type takes only this much. */
    uint64_t most = 16 * (uint64_t)capture.input.n_elems + 65536;
    size_t length = memory->size < most ? memory->size : (size_t)most;
    if (memory->virt_addr) {
        take_bytes(&capture, (const char *)memory->virt_addr + memory->offset, length);
    } else if (memory->offset >= 0) { /* Memory that only RGA and the NPU touch need not be mapped. */
        size_t extent = (size_t)memory->offset + length;
        void *mapped = mmap(NULL, extent, PROT_READ, MAP_SHARED, memory->fd, 0);
        if (mapped != MAP_FAILED) {
            take_bytes(&capture, (const char *)mapped + memory->offset, length);
            munmap(mapped, extent);
        }
    }
    write_capture(&capture, binding->result);
    free(capture.bytes);
}

/* ---- The entry points ---- */

int rknn_init(rknn_context *handle, void *model, uint32_t size, uint32_t flag, rknn_init_extend *extend) {
    NOTE_CALLER();
    int result;
    Saved saved;
    FORWARD(result, rknn_init, handle, model, size, flag, extend);
    if (result == RKNN_SUCC && handle && model && enter(&saved)) {
        add_context(*handle, LOADED_MODEL(model, size, extend));
        leave(&saved);
    }
    return result;
}

int rknn_dup_context(rknn_context *original, rknn_context *copy) {
    NOTE_CALLER();
    int result;
    Saved saved;
    FORWARD(result, rknn_dup_context, original, copy);
    if (result == RKNN_SUCC && original && copy && enter(&saved)) {
        const Context *context = find_context(*original);
        if (context) add_context(*copy, context->model);
        leave(&saved);
    }
    return result;
}

int rknn_destroy(rknn_context handle) {
    NOTE_CALLER();
    int result;
    Saved saved;
    if (enter(&saved)) { /* First, since another thread may be given the same handle at once. */
        remove_context(handle);
        leave(&saved);
    }
    FORWARD(result, rknn_destroy, handle);
    return result;
}

int rknn_inputs_set(rknn_context handle, uint32_t n_inputs, rknn_input inputs[]) {
    NOTE_CALLER();
    int result;
    Saved saved;
    Capture *captures = NULL;
    uint32_t count = 0;
    if (enter(&saved)) {
        Context *context = find_context(handle);
        if (context) captures = record_inputs(context, n_inputs, inputs, &count);
        leave(&saved);
    }
    FORWARD(result, rknn_inputs_set, handle, n_inputs, inputs);
    if (captures && enter(&saved)) {
        for (uint32_t i = 0; i < count; i++) {
            if (result != RKNN_SUCC) write_capture(&captures[i], result);
            free(captures[i].bytes);
        }
        free(captures);
        leave(&saved);
    }
    return result;
}

int rknn_set_io_mem(rknn_context handle, rknn_tensor_mem *memory, rknn_tensor_attr *attr) {
    NOTE_CALLER();
    int result;
    Saved saved;
    FORWARD(result, rknn_set_io_mem, handle, memory, attr);
    if (enter(&saved)) {
        Context *context = find_context(handle);
        Binding binding;
        binding.owner = memory;
        binding.result = result;
        if (context && context->model->frames < settings.skip + settings.frames &&
            copy_readable(&binding.memory, memory, sizeof *memory) == sizeof *memory &&
            copy_readable(&binding.attr, attr, sizeof *attr) == sizeof *attr && is_input(context, &binding.attr)) {
            Binding *current = &context->bound[binding.attr.index];
            /* An application may try a second declaration, and keep the first when that is refused. */
            if (result == RKNN_SUCC || !current->owner || current->result != RKNN_SUCC) *current = binding;
        }
        leave(&saved);
    }
    return result;
}

int rknn_destroy_mem(rknn_context handle, rknn_tensor_mem *memory) {
    NOTE_CALLER();
    int result;
    Saved saved;
    if (enter(&saved)) {
        for (Context *context = contexts; context; context = context->next)
            for (int i = 0; i < MOST_INPUTS; i++)
                if (context->bound[i].owner == memory) context->bound[i].owner = NULL;
        leave(&saved);
    }
    FORWARD(result, rknn_destroy_mem, handle, memory);
    return result;
}

int rknn_run(rknn_context handle, rknn_run_extend *extend) {
    NOTE_CALLER();
    int result;
    Saved saved;
    if (enter(&saved)) {
        Context *context = find_context(handle);
        if (context) {
            if (!context->inputs_set) begin_frame(context);
            for (uint32_t i = 0; i < MOST_INPUTS && is_wanted(context->frame); i++)
                if (context->bound[i].owner && !(context->inputs_set >> i & 1)) record_binding(context, i);
            context->inputs_set = 0;
            stop_if_asked(context->model, context->frame + 1);
        }
        leave(&saved);
    }
    FORWARD(result, rknn_run, handle, extend);
    return result;
}

#ifdef RKNN_MAX_DYNAMIC_SHAPE_NUM /* Older SDKs have no dynamic shapes. */
static int note_reshape(rknn_context handle, int result) {
    Saved saved;
    if (result == RKNN_SUCC && enter(&saved)) {
        Context *context = find_context(handle);
        if (context) context->shape_query = RKNN_QUERY_CURRENT_INPUT_ATTR;
        /* RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR, which the first SDKs with dynamic shapes do not name. */
        if (context) context->native_query = (rknn_query_cmd)(RKNN_QUERY_CURRENT_INPUT_ATTR + 2);
        leave(&saved);
    }
    return result;
}

int rknn_set_input_shape(rknn_context handle, rknn_tensor_attr *attr) {
    NOTE_CALLER();
    int result;
    FORWARD(result, rknn_set_input_shape, handle, attr);
    return note_reshape(handle, result);
}

int rknn_set_input_shapes(rknn_context handle, uint32_t n_inputs, rknn_tensor_attr attrs[]) {
    NOTE_CALLER();
    int result;
    FORWARD(result, rknn_set_input_shapes, handle, n_inputs, attrs);
    return note_reshape(handle, result);
}
#endif
