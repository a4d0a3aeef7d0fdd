/* Finding a job's buffers, and refusing what Rockchip's RGA guide says that the chip refuses. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rga.h"

/* `preproc_guard/mock/rga.py` writes these, and sets the mode. */
typedef struct { int32_t stride_multiple, most_scale, largest[2][2]; } Limits;
enum { STRICT, BLACKENS_REFUSED, WHITENS_REFUSED, IGNORES_LIMITS };
enum { MOST_HANDLES = 1024, SMALLEST_SIDE = 2, LARGEST_SIDE = 1 << 15, RASTER = 1 };

typedef struct {
    int fd; /* Its own copy, or 0. */
    void *address;
    size_t bytes;
} Import;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static Import imports[MOST_HANDLES];
static Limits limits = {1, LARGEST_SIDE, {{LARGEST_SIDE, LARGEST_SIDE}, {LARGEST_SIDE, LARGEST_SIDE}}};
static __thread char refusal[256];

static void read_limits(void) {
    char path[PATH_MAX + 16];
    if (job_folder())
        await_file(path, "rga-limits");
    else
        own_folder(path), strcat(path, "/rga-limits");
    size_t length;
    void *stated = read_path(path, &length);
    if (stated && length == sizeof limits) memcpy(&limits, stated, length);
    free(stated);
}

const char *last_refusal(void) { return refusal; }

rga_buffer_handle_t import_buffer(int fd, void *address, size_t bytes) {
    if (!bytes || (address ? 0 : fd <= 0 || lseek(fd, 0, SEEK_END) < (off_t)bytes)) return 0;
    pthread_mutex_lock(&mutex);
    rga_buffer_handle_t handle = 1;
    while (handle < MOST_HANDLES && imports[handle].bytes) handle++;
    if (handle < MOST_HANDLES) imports[handle] = (Import){address ? 0 : dup(fd), address, bytes};
    pthread_mutex_unlock(&mutex);
    return handle % MOST_HANDLES;
}

IM_STATUS releasebuffer_handle(rga_buffer_handle_t handle) {
    if (handle >= MOST_HANDLES) return IM_STATUS_INVALID_PARAM;
    pthread_mutex_lock(&mutex);
    Import released = imports[handle];
    imports[handle] = (Import){0, NULL, 0};
    pthread_mutex_unlock(&mutex);
    if (released.fd > 0) close(released.fd);
    return released.bytes ? IM_STATUS_SUCCESS : IM_STATUS_INVALID_PARAM;
}

#define BECAUSE(rule, ...) (snprintf(refusal, sizeof refusal, __VA_ARGS__), rule)

typedef struct {
    Surface surface;
    const char *name;
    size_t mapped;
} Opened;

/* Each of these gives the rule that is broken, or null. */
static const char *open_buffer(Opened *opened, const rga_buffer_t *buffer, im_rect rect) {
    Surface *surface = &opened->surface;
    const char *name = opened->name;
    if (rect.width <= 0 || rect.height <= 0) rect.width = buffer->width, rect.height = buffer->height;
    *surface = (Surface){NULL, find_format(buffer->format), buffer->wstride, buffer->hstride, rect};
    if (!surface->format) return BECAUSE("lacking", "the mock lacks the %s's format, 0x%x", name, buffer->format);
    if (buffer->rd_mode > RASTER) return BECAUSE("lacking", "the mock lacks compressed and tiled buffers");
    if (rect.width < SMALLEST_SIDE || rect.height < SMALLEST_SIDE || rect.x < 0 || rect.y < 0 ||
        buffer->wstride > LARGEST_SIDE || buffer->hstride > LARGEST_SIDE ||
        (int64_t)rect.x + rect.width > buffer->wstride || (int64_t)rect.y + rect.height > buffer->hstride)
        return BECAUSE("argument", "the %s's rectangle, %dx%d at (%d, %d), does not lie in its strides of %dx%d", name,
                       rect.width, rect.height, rect.x, rect.y, buffer->wstride, buffer->hstride);
    Import memory = {buffer->fd, buffer->phy_addr ? buffer->phy_addr : buffer->fd > 0 ? NULL : buffer->vir_addr, SIZE_MAX};
    if (buffer->handle) {
        pthread_mutex_lock(&mutex);
        memory = imports[buffer->handle < MOST_HANDLES ? buffer->handle : 0];
        pthread_mutex_unlock(&mutex);
    } else if (!memory.address) {
        off_t end = memory.fd > 0 ? lseek(memory.fd, 0, SEEK_END) : 0;
        memory.bytes = end > 0 ? (size_t)end : 0;
    }
    size_t needed = bytes_of(surface->format, buffer->wstride, buffer->hstride);
    if (memory.bytes < needed) return BECAUSE("argument", "the %s has %zu bytes, and needs %zu", name, memory.bytes, needed);
    void *address = memory.address ? memory.address : mmap(NULL, needed, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, 0);
    if (address == MAP_FAILED) return BECAUSE("argument", "the %s's file descriptor is no buffer", name);
    opened->mapped = memory.address ? 0 : needed;
    surface->bytes = address;
    return NULL;
}

static const char *check_buffer(const Opened *opened, const int32_t largest[2]) {
    const Surface *surface = &opened->surface;
    const im_rect rect = surface->rect;
    int width = surface->format->pixel_bytes, multiple = limits.stride_multiple / (width == 3 ? 1 : width);
    if (multiple && surface->wstride % multiple)
        return BECAUSE("stride", "the %s's width stride is %d, which is no multiple of %d", opened->name, surface->wstride,
                       multiple);
    if (surface->format->packing != PACKED_RGB && (rect.x | rect.y | rect.width | rect.height | surface->hstride) % 2)
        return BECAUSE("even", "the YUV %s, %dx%d at (%d, %d), has an odd size or offset", opened->name, rect.width,
                       rect.height, rect.x, rect.y);
    if (rect.width > largest[0] || rect.height > largest[1])
        return BECAUSE("size", "the %s is %dx%d, and the limit is %dx%d", opened->name, rect.width, rect.height, largest[0],
                       largest[1]);
    return NULL;
}

static const char *check_scale(im_rect from, int width, int height) {
    int most = limits.most_scale;
    if (from.width > width * most || width > from.width * most || from.height > height * most || height > from.height * most)
        return BECAUSE("scale", "from %dx%d to %dx%d is more than %d times", from.width, from.height, width, height, most);
    return NULL;
}

static Matrix matrix_of(const Job *job, int decodes) {
    int mode = job->to.color_space_mode | job->from.color_space_mode;
    int stated = (decodes ? job->from : job->to).color_space_mode & 0xf00;
    if (stated >= IM_YUV_BT601_LIMIT_RANGE)
        return (Matrix){stated >= IM_YUV_BT709_LIMIT_RANGE,
                        stated == IM_YUV_BT601_FULL_RANGE || stated == IM_YUV_BT709_FULL_RANGE};
    if (decodes) return (Matrix){(mode & 3) == IM_YUV_TO_RGB_BT709_LIMIT, (mode & 3) == IM_YUV_TO_RGB_BT601_FULL};
    return (Matrix){(mode & 12) == IM_RGB_TO_YUV_BT709_LIMIT, (mode & 12) == IM_RGB_TO_YUV_BT601_FULL};
}

static IM_STATUS carry_out(const Job *job, Opened *from, Opened *to) {
    const int known = IM_HAL_TRANSFORM_MASK | IM_ALPHA_BLEND_SRC | IM_SYNC | IM_ASYNC | IM_CROP | IM_COLOR_FILL;
    int fills = job->usage & IM_COLOR_FILL, mode = job_number("PREPROC_GUARD_RGA_MODE");
    const char *rule = open_buffer(to, &job->to, job->to_rect);
    if (!rule && !fills) rule = open_buffer(from, &job->from, job->from_rect);
    if (!rule && job->usage & ~known) rule = BECAUSE("lacking", "the mock lacks the usage 0x%x", job->usage & ~known);
    const im_rect source = from->surface.rect, target = to->surface.rect;
    int is_turned = job->usage & (IM_HAL_TRANSFORM_ROT_90 | IM_HAL_TRANSFORM_ROT_270), can_run = !rule;
    int width = is_turned ? target.height : target.width, height = is_turned ? target.width : target.height;
    if (!rule) rule = check_buffer(to, limits.largest[1]);
    if (!rule && !fills) rule = check_buffer(from, limits.largest[0]);
    if (!rule && !fills) rule = check_scale(source, width, height);
    if (rule) refuse(job->function, job->caller, rule, "%s", refusal);
    /* With odd strides, a chroma sample would lie beyond the buffer. */
    for (const Surface *each = &to->surface; each; each = each == &to->surface && !fills ? &from->surface : NULL)
        can_run = can_run && (each->format->packing <= LUMA || (each->wstride | each->hstride) % 2 == 0);
    if (rule && !(can_run && mode == IGNORES_LIMITS)) {
        /* So that the check can tell whether the program goes on to use this buffer as it is. */
        if (to->surface.bytes && (mode == BLACKENS_REFUSED || mode == WHITENS_REFUSED))
            fill(&to->surface, mode == WHITENS_REFUSED ? 0xffffff : 0, (Matrix){0, 0});
        return can_run ? IM_STATUS_NOT_SUPPORTED : IM_STATUS_ILLEGAL_PARAM;
    }
    if (job->only_checks) return IM_STATUS_NOERROR;
    if (fills) {
        report("rga fill", job->caller, ",\"color\":%u", job->color);
        return fill(&to->surface, job->color, matrix_of(job, 0)) ? IM_STATUS_SUCCESS : IM_STATUS_OUT_OF_MEMORY;
    }
    report("rga", job->caller, ",\"resizes\":%d", source.width != width || source.height != height);
    Matrix matrix = matrix_of(job, from->surface.format->packing != PACKED_RGB);
    return blit(&from->surface, &to->surface, job->usage, matrix) ? IM_STATUS_SUCCESS : IM_STATUS_OUT_OF_MEMORY;
}

IM_STATUS run_job(Job job) {
    Opened from = {.name = "source"}, to = {.name = "destination"};
    pthread_once(&once, read_limits);
    IM_STATUS status = carry_out(&job, &from, &to);
    if (from.mapped) munmap(from.surface.bytes, from.mapped);
    if (to.mapped) munmap(to.surface.bytes, to.mapped);
    return status;
}
