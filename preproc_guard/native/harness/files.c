/* The program's files: the probe for each image that it reads, a stand-in for a missing model, folder of images
 * or list of labels, and a scratch copy for whatever it would write outside its mirror. */
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness.h"

enum { MOST_MODELS = 16, MADE_UP_LABELS = 80, MOST_DEVICES = 16 /* A program may retry for ever. */ };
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
static int is_text(const char *path) { return has_suffix(path, (const char *[]){".txt", ".names", ".labels", NULL}); }
static int is_the_systems(const char *path) {
    return starts_with(path, "/dev/") || starts_with(path, "/proc/") || starts_with(path, "/sys/");
}

static int is_video(const char *path) {
    return starts_with(path, "/dev/video") || has_suffix(path, (const char *[]){".mp4", ".avi", ".mov", ".mkv", ".h264", NULL});
}

static int is_labels(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash : path;
    return is_text(name) && (strcasestr(name, "label") || strcasestr(name, "class") || strcasestr(name, "names") || strcasestr(name, "synset"));
}

static void report_made_up(const char *what, const char *path) {
    Quoted quoted;
    report("made up", NULL, ",\"what\":\"%s\",\"path\":%s", what, quote(&quoted, path));
}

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
    if (is_the_systems(path)) return 0;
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
    } else if (!writes && is_labels(path) && !exists(path) && job_number("PREPROC_GUARD_MAKES_UP_LABELS")) {
        char text[MADE_UP_LABELS * sizeof "label00\n"], *end = text;
        for (int i = 0; i < MADE_UP_LABELS; i++) end += sprintf(end, "label%02d\n", i);
        make_copy(room, NULL, text);
        report_made_up("labels", path);
    } else {
        place = path;
    }
    if (is_model(path)) note_model(path, place);
    if (writes && is_image(path) && is_watching() && !is_busy) report("saved", NULL, ",\"path\":%s", quote(&quoted, place));
    char real[PATH_MAX];
    if (!writes && is_text(path) && realpath(path, real))
        report("text file", NULL, ",\"path\":%s", quote(&quoted, real));
    errno = error;
    return place;
}

static int open_file(const char *path, int flags, int mode) {
    char room[PATH_MAX];
    int file = open_as_named((flags & O_TMPFILE) == O_TMPFILE ? path : place_of(room, path, flags), flags, mode);
    static int absent;
    if (file < 0 && errno == ENOENT && path && is_the_systems(path) && __sync_fetch_and_add(&absent, 1) < MOST_DEVICES) {
        Quoted quoted;
        report("absent device", NULL, ",\"path\":%s", quote(&quoted, path));
        errno = ENOENT;
    }
    return file;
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

/* The file to describe in place of `path`. cv::VideoCapture never opens its own, but a program may look first. */
static const char *described(char room[PATH_MAX], const char *path) {
    if (!path || !job_folder()) return path;
    if (is_video(path) && !exists(path)) return starts_with(path, "/dev/") ? "/dev/null" : "/proc/self/exe";
    return is_image(path) || is_model(path) || is_labels(path) ? place_of(room, path, O_RDONLY) : path;
}

static int access_file(const char *path, int mode) {
    char room[PATH_MAX];
    const char *place = described(room, path);
    return NEXT(Access, "access")(place, place == path ? mode : F_OK);
}
EXPORT_AS("access", access_file);

typedef int Describe(const char *path, void *status);
#define STAND_IN_FOR_STAT(name)                                    \
    static int own_##name(const char *path, void *status) {        \
        char room[PATH_MAX];                                       \
        return NEXT(Describe, #name)(described(room, path), status); \
    }                                                              \
    EXPORT_AS(#name, own_##name)
STAND_IN_FOR_STAT(stat);
STAND_IN_FOR_STAT(stat64);

typedef DIR *OpenFolder(const char *path);

/* A missing folder lists two images. The program opens them under that folder's name, and so gets the probe. */
static DIR *open_folder(const char *path) {
    DIR *folder = NEXT(OpenFolder, "opendir")(path);
    if (folder || errno != ENOENT || is_the_systems(path) || !job_number("PREPROC_GUARD_REPLACES_IMAGES")) return folder;
    char own[PATH_MAX], file[PATH_MAX + 16];
    snprintf(own, sizeof own, "%s/images", job_folder());
    mkdir(own, 0777);
    for (const char *const *suffix = (const char *[]){"jpg", "png", NULL}; *suffix; suffix++) {
        snprintf(file, sizeof file, "%s/0.%s", own, *suffix);
        make_copy(file, NULL, "");
    }
    report_made_up("folder", path);
    return NEXT(OpenFolder, "opendir")(own);
}
EXPORT_AS("opendir", open_folder);
