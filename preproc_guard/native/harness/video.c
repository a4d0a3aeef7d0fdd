/* OpenCV's cameras and videos: every frame is the job's image, and nothing is encoded. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

/* As for scripts, in `worker/inside/camera.py`. */
enum { FRAMES_IN_A_FILE = 120, MOST_FRAMES = 2000, FRAME_MICROSECONDS = 3000 };
enum { POSITION = 1, WIDTH = 3, HEIGHT, FPS, FRAME_COUNT = 7 };
enum { THREE_BYTES = 16 /* CV_8UC3 */, MOST_METHODS = 24 };

typedef struct { uint32_t width, height; uint8_t bgr[]; } Frame;
typedef void Construct(void *object);
typedef void Create(const InputArray *, int rows, int columns, int type, int index, int may_transpose, int depths);

static pthread_once_t once = PTHREAD_ONCE_INIT;
static const Frame *frame;
static int is_file, is_pipeline, position, served;

static void load_frame(void) {
    char path[PATH_MAX];
    size_t length;
    await_file(path, "frame");
    frame = read_path(path, &length);
    has_read_a_camera = 1;
    report("read", NULL, ",\"source\":\"%s\"", is_pipeline ? "pipeline" : "camera");
}

static int gives_true(void) { return 1; }

static int open_camera(void *capture) {
    (void)capture;
    position = is_file = is_pipeline = 0;
    return 1;
}

static int open_source(void *capture, const String *name) {
    open_camera(capture);
    is_pipeline = strchr(name->text, '!') != NULL;
    is_file = strchr(name->text, '.') && !strstr(name->text, "://") && !is_pipeline;
    return 1;
}

static int grab(void *capture) {
    (void)capture;
    pthread_once(&once, load_frame);
    /* A reader in the background must neither starve the rest of the program nor finish before it has begun. */
    if (!is_main_thread()) return sleep_microseconds(FRAME_MICROSECONDS), 1;
    if (++served > MOST_FRAMES) stop("after 2000 frames");
    return ++position <= FRAMES_IN_A_FILE || !is_file;
}

static int hand_over(const InputArray *to, int is_there) {
    pthread_once(&once, load_frame);
    if (KIND(to) != KIND_MAT) return refuse("cv::VideoCapture", NULL, "lacking", "frames go only into a cv::Mat"), 0;
    Create *create = NEXT(Create, "_ZNK2cv12_OutputArray6createEiiiibNS0_9DepthMaskE");
    if (!create) create = NEXT(Create, "_ZNK2cv12_OutputArray6createEiiiibi");
    create(to, is_there ? (int)frame->height : 0, is_there ? (int)frame->width : 0, THREE_BYTES, -1, 0, 0);
    size_t length = 3 * (size_t)frame->width;
    for (size_t row = 0, step = STEP_OF(to); is_there && row < frame->height; row++)
        memcpy(((Mat *)to->object)->data + row * step, frame->bgr + row * length, length);
    return is_there;
}

static int retrieve(void *capture, const InputArray *to) { return (void)capture, hand_over(to, 1); }
static int read_frame(void *capture, const InputArray *to) { return hand_over(to, grab(capture)); }
static void *shift_out(void *capture, Mat *to) {
    read_frame(capture, &(InputArray){KIND_MAT << KIND_SHIFT, to, 0, 0});
    return capture;
}

/* Like many cameras, it keeps its own size. */
static int set(void *capture, int property, double value) {
    (void)capture;
    if (property == POSITION) position = (int)value;
    return 1;
}

static double get(void *capture, int property) {
    (void)capture;
    if (property == WIDTH || property == HEIGHT)
        return pthread_once(&once, load_frame), property == WIDTH ? frame->width : frame->height;
    if (property == FRAME_COUNT) return is_file ? FRAMES_IN_A_FILE : -1;
    return property == FPS ? 30 : property == POSITION ? position : 0;
}

static void write_frame(void *writer, const InputArray *picture) { (void)writer, report_picture("picture", CALLER, picture); }
static void *shift_in(void *writer, Mat *picture) {
    report_picture("picture", CALLER, &(InputArray){KIND_MAT << KIND_SHIFT, picture, 0, 0});
    return writer;
}

#define CAPTURE "_ZN2cv12VideoCapture"
#define WRITER "_ZN2cv11VideoWriter"
#define OPTIONS "RKSt6vectorIiSaIiEE"
#define WITH_STRINGS(DO, before, after, function) DO(before STRING_4 after, function) DO(before STRING_3 after, function)
#define SOURCES(DO, start, by_number, by_name)                                                         \
    DO(start "Ei", by_number) DO(start "Eii", by_number) DO(start "Eii" OPTIONS, by_number)            \
    WITH_STRINGS(DO, start "E", "", by_name) WITH_STRINGS(DO, start "E", "i", by_name)                 \
    WITH_STRINGS(DO, start "E", "i" OPTIONS, by_name)
#define TARGETS(DO, start, function)                                                                               \
    WITH_STRINGS(DO, start "E", "idNS_5Size_IiEEb", function) WITH_STRINGS(DO, start "E", "iidNS_5Size_IiEEb", function) \
    DO(start "E" STRING_4 "idRKNS_5Size_IiEE" OPTIONS, function) DO(start "E" STRING_4 "iidRKNS_5Size_IiEE" OPTIONS, function)
#define METHODS(DO)                                                                                            \
    SOURCES(DO, CAPTURE "4open", open_camera, open_source)                                                     \
    DO(CAPTURE "4grabEv", grab) DO(CAPTURE "8retrieveERKNS_12_OutputArrayEi", retrieve)                        \
    DO(CAPTURE "4readERKNS_12_OutputArrayE", read_frame) DO(CAPTURE "rsERNS_3MatE", shift_out)                 \
    DO(CAPTURE "3setEid", set) DO("_ZNK2cv12VideoCapture3getEi", get) DO("_ZNK2cv12VideoCapture8isOpenedEv", gives_true) \
    TARGETS(DO, WRITER "4open", gives_true) DO("_ZNK2cv11VideoWriter8isOpenedEv", gives_true)                  \
    DO(WRITER "5writeERKNS_11_InputArrayE", write_frame) DO(WRITER "5writeERKNS_3MatE", shift_in)              \
    DO(WRITER "lsERKNS_3MatE", shift_in)

/* Where OpenCV is linked with -Bsymbolic-functions, as on Ubuntu, its table of virtual methods leads past ours.
 * So each object gets a table of its own. */
static void *construct(void *object, Construct *plainly, void **table) {
#define ENTRY(symbol, function) {symbol, (void *)function},
    static const struct { const char *symbol; void *function; } methods[] = {METHODS(ENTRY)};
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    enum { BEFORE = 2 }; /* The offset and the type's description. */
    plainly(object);
    pthread_mutex_lock(&mutex);
    if (!table[BEFORE]) {
        void **theirs = *(void ***)object - BEFORE;
        for (int at = 0; at < MOST_METHODS && (at < BEFORE || theirs[at]); at++) table[at] = theirs[at];
        for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
            void *real = dlsym(RTLD_NEXT, methods[i].symbol);
            for (int at = BEFORE; real && at < MOST_METHODS; at++)
                if (table[at] == real) table[at] = methods[i].function;
        }
    }
    pthread_mutex_unlock(&mutex);
    *(void ***)object = table + BEFORE;
    return object; /* As constructors do on 32-bit ARM. */
}

static void *new_camera(void *capture) {
    static void *table[MOST_METHODS];
    return construct(capture, NEXT(Construct, CAPTURE "C1Ev"), table);
}
static void *new_source(void *capture, const String *name) { return open_source(capture, name), new_camera(capture); }
static void *new_writer(void *writer) {
    static void *table[MOST_METHODS];
    return construct(writer, NEXT(Construct, WRITER "C1Ev"), table);
}

#define EXPORTED(symbol, function) EXPORT_AS(symbol, function);
#define CONSTRUCTORS(kind)                                                                      \
    EXPORTED(CAPTURE kind "Ev", new_camera) SOURCES(EXPORTED, CAPTURE kind, new_camera, new_source) \
    EXPORTED(WRITER kind "Ev", new_writer) TARGETS(EXPORTED, WRITER kind, new_writer)
METHODS(EXPORTED)
CONSTRUCTORS("C1")
CONSTRUCTORS("C2")
