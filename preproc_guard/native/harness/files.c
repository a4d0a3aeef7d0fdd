/* The program's files: the probe for each image that it reads, a stand-in for a missing model, and a scratch
 * copy for whatever it would write outside its mirror. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

enum { MOST_MODELS = 16 };
static struct { char path[PATH_MAX]; size_t bytes; } models[MOST_MODELS];
static unsigned model_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int open_as_named(const char *path, int flags, int mode) { return NEXT(Open, "open64")(path, flags, mode); }
static int exists(const char *path) { return NEXT(Access, "access")(path, F_OK) == 0; }

static int starts_with(const char *path, const char *start) { return start && strncmp(path, start, strlen(start)) == 0; }

static const char *suffix_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : "";
}

static int has_suffix(const char *path, const char *const *suffixes) {
    while (*suffixes && strcasecmp(suffix_of(path), *suffixes) != 0) suffixes++;
    return *suffixes != NULL;
}

static int is_image(const char *path) { return has_suffix(path, (const char *[]){".jpg", ".jpeg", ".png", ".bmp", NULL}); }
static int is_model(const char *path) { return has_suffix(path, (const char *[]){".rknn", NULL}); }

static void name_copy(char copy[PATH_MAX], const char *path) {
    uint32_t hash = 2166136261u; /* FNV-1a */
    for (const char *c = path; *c; c++) hash = (hash ^ (uint8_t)*c) * 16777619u;
    snprintf(copy, PATH_MAX, "%s/written-%08x%.16s", job_folder(), hash, suffix_of(path));
}

/* Whether a write there would change an ordinary file that is not the check's own. */
static int is_outside(const char *path) {
    char real[PATH_MAX], folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path + 1) : 0, path);
    if (starts_with(path, "/dev/") || starts_with(path, "/proc/") || starts_with(path, "/sys/")) return 0;
    if (!realpath(path, real) && !realpath(folder, real)) return 1;
    return !starts_with(real, getenv("PREPROC_GUARD_SCRATCH")) && !starts_with(real, "/dev/");
}

static void make_copy(const char *copy, const char *original, const char *otherwise) {
    int from = original ? open_as_named(original, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0) : -1;
    int to = open_as_named(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    size_t length = 0;
    void *bytes = read_whole(from, &length);
    if (to >= 0 && (bytes ? write(to, bytes, length) : write(to, otherwise, strlen(otherwise))) < 0) unlink(copy);
    free(bytes);
    if (from >= 0) close(from);
    if (to >= 0) close(to);
}

static void note_model(const char *path, const char *place) {
    int file = open_as_named(place, O_RDONLY | O_CLOEXEC, 0);
    pthread_mutex_lock(&mutex);
    unsigned slot = model_count++ % MOST_MODELS;
    snprintf(models[slot].path, PATH_MAX, "%s", path);
    models[slot].bytes = (size_t)lseek(file, 0, SEEK_END);
    pthread_mutex_unlock(&mutex);
    if (file >= 0) close(file);
}

/* Most programs read a model into memory, so the runtime never hears its name. */
const char *preproc_guard_model_path(size_t bytes) {
    const char *path = "";
    pthread_mutex_lock(&mutex);
    for (unsigned age = MOST_MODELS; age > 0; age--)
        if (models[(model_count - age) % MOST_MODELS].bytes == bytes) path = models[(model_count - age) % MOST_MODELS].path;
    pthread_mutex_unlock(&mutex);
    return path;
}

static int is_the_checks_own(const char *path) {
    return starts_with(path, job_folder()) || starts_with(path, getenv("PREPROC_GUARD_LAUNCH")) ||
           starts_with(path, getenv("PREPROC_GUARD_CAPTURE_DIR"));
}

/* The file to open in place of `path`. */
static const char *place_of(char room[PATH_MAX], const char *path, int flags) {
    if (!path || !job_folder() || is_the_checks_own(path)) return path;
    int error = errno, writes = (flags & O_ACCMODE) != O_RDONLY;
    const char *place = room;
    Quoted quoted;
    name_copy(room, path);
    if (exists(room)) {
    } else if (writes && (is_image(path) || is_outside(path)) && (flags & O_CREAT || exists(path))) {
        if (!(flags & O_TRUNC) && exists(path)) make_copy(room, path, "");
    } else if (!writes && is_image(path) && job_number("PREPROC_GUARD_REPLACES_IMAGES")) {
        report("read", NULL, ",\"source\":\"file\"");
        await_file(room, "image");
    } else if (!writes && is_model(path) && !exists(path) && job_number("PREPROC_GUARD_MOCKS")) {
        char text[PATH_MAX + 16];
        snprintf(text, sizeof text, "missing %s", path); /* `mock.models.MISSING` */
        make_copy(room, NULL, text);
    } else {
        place = path;
    }
    if (is_model(path)) note_model(path, place);
    if (writes && is_image(path) && is_watching() && !is_busy) report("saved", NULL, ",\"path\":%s", quote(&quoted, place));
    char real[PATH_MAX];
    if (!writes && has_suffix(path, (const char *[]){".txt", ".names", ".labels", NULL}) && realpath(path, real))
        report("text file", NULL, ",\"path\":%s", quote(&quoted, real));
    errno = error;
    return place;
}

static int open_file(const char *path, int flags, int mode) {
    char room[PATH_MAX];
    return open_as_named((flags & O_TMPFILE) == O_TMPFILE ? path : place_of(room, path, flags), flags, mode);
}
STAND_IN_FOR_OPEN(open_file);

typedef FILE *OpenStream(const char *path, const char *mode);

static FILE *open_stream(const char *path, const char *mode) {
    char room[PATH_MAX];
    int flags = *mode == 'w' ? O_RDWR | O_CREAT | O_TRUNC : *mode == 'a' ? O_RDWR | O_CREAT : strchr(mode, '+') ? O_RDWR : O_RDONLY;
    return NEXT(OpenStream, "fopen64")(place_of(room, path, flags), mode);
}
EXPORT_AS("fopen", open_stream);
EXPORT_AS("fopen64", open_stream);

static int access_file(const char *path, int mode) {
    char room[PATH_MAX];
    return NEXT(Access, "access")(path && (is_image(path) || is_model(path)) ? place_of(room, path, O_RDONLY) : path, mode);
}
EXPORT_AS("access", access_file);
