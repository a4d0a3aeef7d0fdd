/* The entry points of the mock librga, under their C names and their C++ ones. Each call ends before it returns. */
#include "rga.h"

#include <stdio.h>

#include "interpose.h"

#if __SIZEOF_POINTER__ == 8
#define UINT64 "m"
#else
#define UINT64 "y"
#endif
#define TWO_BUFFERS "12rga_buffer_tS_"
#define JOB(name, ...) ((Job){.function = name, .caller = CALLER, __VA_ARGS__})
#define UNPACK(...) __VA_ARGS__

/* ---- Buffers ---- */

static rga_buffer_t wrapped(int width, int height, int wstride, int hstride, int format) {
    return (rga_buffer_t){.width = width, .height = height, .wstride = wstride ? wstride : width,
                          .hstride = hstride ? hstride : height, .format = format};
}

#define WRAPS(name, type, field)                                                                    \
    rga_buffer_t name(type value, int width, int height, int wstride, int hstride, int format) {    \
        rga_buffer_t buffer = wrapped(width, height, wstride, hstride, format);                     \
        return buffer.field = value, buffer;                                                        \
    }
WRAPS(wrapbuffer_virtualaddr_t, void *, vir_addr)
WRAPS(wrapbuffer_physicaladdr_t, void *, phy_addr)
WRAPS(wrapbuffer_fd_t, int, fd)
WRAPS(wrapbuffer_handle_t, rga_buffer_handle_t, handle)

static rga_buffer_t wrap_strided(rga_buffer_handle_t handle, int width, int height, int format, int wstride, int hstride) {
    return wrapbuffer_handle_t(handle, width, height, wstride, hstride, format);
}
static rga_buffer_t wrap_packed(rga_buffer_handle_t handle, int width, int height, int format) {
    return wrap_strided(handle, width, height, format, width, height);
}
EXPORT_AS("_Z17wrapbuffer_handlejiiiii", wrap_strided);
EXPORT_AS("_Z17wrapbuffer_handlejiii", wrap_packed);

static size_t bytes_for(int width, int height, int code) {
    const Format *format = find_format(code);
    if (!format) refuse("importbuffer", NULL, "lacking", "the mock lacks the format 0x%x", code);
    return format && width > 0 && height > 0 ? bytes_of(format, width, height) : 0;
}

#define IMPORTS(name, mangled, type, fd, address)                                                          \
    static rga_buffer_handle_t name##_sized(type at, int bytes) {                                          \
        return import_buffer(fd, address, bytes > 0 ? (size_t)bytes : 0);                                  \
    }                                                                                                      \
    static rga_buffer_handle_t name##_shaped(type at, int width, int height, int format) {                 \
        return import_buffer(fd, address, bytes_for(width, height, format));                               \
    }                                                                                                      \
    rga_buffer_handle_t name(type at, im_handle_param_t *shape) {                                          \
        return shape ? name##_shaped(at, (int)shape->width, (int)shape->height, (int)shape->format) : 0;   \
    }                                                                                                      \
    EXPORT_AS(mangled "i", name##_sized);                                                                  \
    EXPORT_AS(mangled "iii", name##_shaped)
IMPORTS(importbuffer_fd, "_Z15importbuffer_fdi", int, at, NULL);
IMPORTS(importbuffer_virtualaddr, "_Z24importbuffer_virtualaddrPv", void *, 0, at);
IMPORTS(importbuffer_physicaladdr, "_Z25importbuffer_physicaladdr" UINT64, uint64_t, 0, (void *)(uintptr_t)at);

void imsetColorSpace(rga_buffer_t *buffer, IM_COLOR_SPACE_MODE mode) { buffer->color_space_mode = (int)mode; }
EXPORT_AS("_Z15imsetColorSpaceP12rga_buffer_t19IM_COLOR_SPACE_MODE", imsetColorSpace);

/* ---- Jobs ---- */

static IM_STATUS finished(IM_STATUS status, int *fence) {
    if (fence) *fence = -1;
    return status;
}

static Job resized(Job job, double fx, double fy) {
    const Format *format = find_format(job.to.format);
    int even = format && format->packing != PACKED_RGB ? ~1 : ~0;
    if (fx > 0 || fy > 0) {
        job.to.width = (int)(job.from.width * (fx > 0 ? fx : 1)) & even;
        job.to.height = (int)(job.from.height * (fy > 0 ? fy : 1)) & even;
    }
    return job;
}

static Job converted(Job job, int from_format, int to_format, int mode) {
    job.from.format = from_format, job.to.format = to_format, job.to.color_space_mode = mode;
    return job;
}

static IM_STATUS copied(Job job) {
    if (job.from.width == job.to.width && job.from.height == job.to.height) return run_job(job);
    refuse(job.function, job.caller, "argument", "the source and the destination differ in size");
    return IM_STATUS_INVALID_PARAM;
}

/* The C function, the C++ one, and the task of a larger job. */
#define OPERATION(name, length, task_length, types, task_types, parameters, action)                              \
    IM_STATUS name##_t(UNPACK parameters, int sync) { return (void)sync, action; }                               \
    static IM_STATUS name##_now(UNPACK parameters, int sync, int *fence) { return (void)sync, finished(action, fence); } \
    static IM_STATUS name##_task(im_job_handle_t job, UNPACK parameters) { return (void)job, action; }           \
    EXPORT_AS("_Z" #length #name types "iPi", name##_now);                                                       \
    EXPORT_AS("_Z" #task_length #name "Taskj" task_types, name##_task)
#define BLIT(name, length, task_length, types, parameters, action)           \
    OPERATION(name, length, task_length, TWO_BUFFERS types, TWO_BUFFERS types, \
              (rga_buffer_t from, rga_buffer_t to UNPACK parameters), action)
#define BETWEEN(name, ...) JOB(#name, .from = from, .to = to, __VA_ARGS__)

BLIT(imcopy, 6, 10, "", (), copied(BETWEEN(imcopy, )));
BLIT(imresize, 8, 12, "ddi", (, double fx, double fy, int filter), ((void)filter, run_job(resized(BETWEEN(imresize, ), fx, fy))));
BLIT(imcrop, 6, 10, "7im_rect", (, im_rect rect),
     run_job(BETWEEN(imcrop, .from_rect = rect, .to_rect = {0, 0, rect.width, rect.height})));
BLIT(imtranslate, 11, 15, "ii", (, int x, int y),
     copied(BETWEEN(imtranslate, .from_rect = {0, 0, from.width - x, from.height - y},
                    .to_rect = {x, y, from.width - x, from.height - y})));
BLIT(imcvtcolor, 10, 14, "iii", (, int from_format, int to_format, int mode),
     run_job(converted(BETWEEN(imcvtcolor, ), from_format, to_format, mode)));
BLIT(imrotate, 8, 12, "i", (, int usage), run_job(BETWEEN(imrotate, .usage = usage)));
BLIT(imflip, 6, 10, "i", (, int usage), run_job(BETWEEN(imflip, .usage = usage)));
OPERATION(imfill, 6, 10, "12rga_buffer_t7im_recti", "12rga_buffer_t7im_rectj", (rga_buffer_t to, im_rect rect, int color),
          run_job(JOB("imfill", .to = to, .to_rect = rect, .usage = IM_COLOR_FILL, .color = (uint32_t)color)));

#define GENERAL rga_buffer_t from, rga_buffer_t to, rga_buffer_t pattern, im_rect from_rect, im_rect to_rect, im_rect unused
#define GENERAL_JOB(name, ...) \
    ((void)pattern, (void)unused, run_job(BETWEEN(name, .from_rect = from_rect, .to_rect = to_rect, .usage = usage, __VA_ARGS__)))
#define COLOR .color = (uint32_t)(options ? options->color : to.color)

IM_STATUS imcheck_t(GENERAL, int usage) { return GENERAL_JOB(imcheck, .only_checks = 1); }
IM_STATUS improcess(GENERAL, int usage) { return GENERAL_JOB(improcess, .color = (uint32_t)to.color); }
static IM_STATUS process(GENERAL, int awaited, int *fence, im_opt_t *options, int usage) {
    return (void)awaited, finished(GENERAL_JOB(improcess, COLOR), fence);
}
static IM_STATUS process_task(im_job_handle_t job, GENERAL, im_opt_t *options, int usage) {
    return (void)job, GENERAL_JOB(improcessTask, COLOR);
}
EXPORT_AS("_Z9improcess" TWO_BUFFERS "S_7im_rectS0_S0_iPiP6im_opti", process);
EXPORT_AS("improcessOpt", process);
EXPORT_AS("_Z13improcessTaskj" TWO_BUFFERS "S_7im_rectS0_S0_P6im_opti", process_task);

static IM_STATUS fill_each(Job job, const im_rect *rects, int count) {
    IM_STATUS status = IM_STATUS_SUCCESS;
    job.usage = IM_COLOR_FILL;
    for (int i = 0; i < count && status == IM_STATUS_SUCCESS; i++)
        if ((job.to_rect = rects[i]).width > 0 && rects[i].height > 0) status = run_job(job);
    return status;
}

static IM_STATUS fill_array(rga_buffer_t to, im_rect *rects, int count, uint32_t color, int sync, int *fence) {
    return (void)sync, finished(fill_each(JOB("imfillArray", .to = to, .color = color), rects, count), fence);
}
EXPORT_AS("_Z11imfillArray12rga_buffer_tP7im_rectijiPi", fill_array);

static IM_STATUS rectangles(rga_buffer_t to, im_rect *rects, int count, uint32_t color, int thick, int sync, int *fence) {
    IM_STATUS status = IM_STATUS_SUCCESS;
    for (const im_rect *r = rects; r < rects + count && status == IM_STATUS_SUCCESS; r++) {
        im_rect sides[] = {{r->x, r->y, r->width, thick}, {r->x, r->y + r->height - thick, r->width, thick},
                           {r->x, r->y, thick, r->height}, {r->x + r->width - thick, r->y, thick, r->height}};
        status = fill_each(JOB("imrectangle", .to = to, .color = color), thick < 0 ? r : sides, thick < 0 ? 1 : 4);
    }
    return (void)sync, finished(status, fence);
}
static IM_STATUS rectangle(rga_buffer_t to, im_rect rect, uint32_t color, int thick, int sync, int *fence) {
    return rectangles(to, &rect, 1, color, thick, sync, fence);
}
EXPORT_AS("_Z16imrectangleArray12rga_buffer_tP7im_rectijiiPi", rectangles);
EXPORT_AS("_Z11imrectangle12rga_buffer_t7im_rectjiiPi", rectangle);
static IM_STATUS rectangle_task(im_job_handle_t job, rga_buffer_t to, im_rect rect, uint32_t color, int thick) {
    return (void)job, rectangle(to, rect, color, thick, 1, NULL);
}
EXPORT_AS("_Z15imrectangleTaskj12rga_buffer_t7im_rectji", rectangle_task);

static IM_STATUS border(rga_buffer_t from, rga_buffer_t to, int top, int bottom, int left, int right, int type, int color,
                        int sync, int awaited, int *fence) {
    Job job = BETWEEN(immakeBorder, .to_rect = {left, top, from.width, from.height}, .color = (uint32_t)color);
    im_rect pads[] = {{0, 0, to.width, top}, {0, to.height - bottom, to.width, bottom},
                      {0, top, left, from.height}, {to.width - right, top, right, from.height}};
    (void)sync, (void)awaited;
    if (type != IM_BORDER_CONSTANT)
        return refuse(job.function, job.caller, "lacking", "the mock has only IM_BORDER_CONSTANT"), IM_STATUS_NOT_SUPPORTED;
    if (from.width + left + right != to.width || from.height + top + bottom != to.height)
        return refuse(job.function, job.caller, "argument", "the source and its borders are not the destination's size"),
               IM_STATUS_ILLEGAL_PARAM;
    IM_STATUS status = run_job(job);
    return finished(status == IM_STATUS_SUCCESS ? fill_each(job, pads, 4) : status, fence);
}
EXPORT_AS("_Z12immakeBorder" TWO_BUFFERS "iiiiiiiiPi", border);

/* ---- The interface from before im2d ---- */

typedef struct { /* How rga_info_t starts. */
    int fd;
    void *address, *physical;
    unsigned handle;
    int format;
    im_rect rect;
    int wstride, hstride, rect_format, size;
    unsigned blend;
    int buffer_size, rotation, color, unused[7], color_space_mode;
} Info;

static rga_buffer_t buffer_of(const Info *info) {
    rga_buffer_t buffer = wrapped(info->rect.width, info->rect.height, info->wstride, info->hstride, info->rect_format);
    buffer.fd = info->fd, buffer.vir_addr = info->address, buffer.phy_addr = info->physical;
    buffer.color_space_mode = info->color_space_mode;
    return buffer;
}

int c_RkRgaBlit(const Info *from, const Info *to, const Info *pattern) {
    static const int usages[16] = {[1] = IM_HAL_TRANSFORM_FLIP_H, IM_HAL_TRANSFORM_FLIP_V, IM_HAL_TRANSFORM_ROT_180,
                                   IM_HAL_TRANSFORM_ROT_90, [7] = IM_HAL_TRANSFORM_ROT_270, IM_HAL_TRANSFORM_FLIP_H_V};
    if (pattern) return refuse(__func__, CALLER, "lacking", "the mock lacks blending"), -1;
    return run_job(JOB(__func__, .from = buffer_of(from), .to = buffer_of(to), .from_rect = from->rect, .to_rect = to->rect,
                       .usage = usages[from->rotation & 15] | usages[from->rotation >> 4 & 15])) > 0 ? 0 : -1;
}

int c_RkRgaColorFill(const Info *to) {
    return fill_each(JOB(__func__, .to = buffer_of(to), .color = (uint32_t)to->color), &to->rect, 1) > 0 ? 0 : -1;
}

#define CLASS "_ZN11RockchipRga"
static void *itself(void *object) { return object; }
static int blit_method(void *object, Info *from, Info *to, Info *pattern) { return (void)object, c_RkRgaBlit(from, to, pattern); }
static int fill_method(void *object, Info *to) { return (void)object, c_RkRgaColorFill(to); }
EXPORT_AS(CLASS "C1Ev", itself);
EXPORT_AS(CLASS "D1Ev", itself);
EXPORT_AS(CLASS "9RkRgaBlitEP8rga_infoS1_S1_", blit_method);
EXPORT_AS(CLASS "15RkRgaCollorFillEP8rga_info", fill_method);
/* RockchipRga::get() keeps its object, and a mutex, in these. */
void *the_instance __asm__("_ZN9SingletonI11RockchipRgaE9sInstanceE");
uint64_t the_lock[8] __asm__("_ZN9SingletonI11RockchipRgaE5sLockE");

/* ---- The rest ---- */

const char *imStrError_t(IM_STATUS status) { return status > 0 ? "No error" : last_refusal(); }
const char *querystring(int name) { return (void)name, "RGA: the mock of preproc-guard\n"; }

static float pixel_bytes(int format) { return (float)bytes_for(2, 2, format) / 4; }
EXPORT_AS("get_bpp_from_format", pixel_bytes);
EXPORT_AS("_Z19get_bpp_from_formati", pixel_bytes);

static int gives_zero(void) { return 0; }
static int gives_one(void) { return 1; } /* IM_STATUS_SUCCESS, or a job's handle. */
EXPORT_AS("c_RkRgaInit", gives_zero);
EXPORT_AS("c_RkRgaDeInit", gives_zero);
EXPORT_AS("c_RkRgaFlush", gives_zero);
EXPORT_AS("c_RkRgaGetContext", gives_zero);
EXPORT_AS("imsetOpacity", gives_zero);
EXPORT_AS("_Z12imsetOpacityP12rga_buffer_th", gives_zero);
EXPORT_AS(CLASS "9RkRgaInitEv", gives_zero);
EXPORT_AS(CLASS "11RkRgaDeInitEv", gives_zero);
EXPORT_AS(CLASS "10RkRgaFlushEv", gives_zero);
EXPORT_AS("rga_check_perpare", gives_zero); /* So spelt. Older headers call it before imcheck_t. */
EXPORT_AS("_Z13imcheckHeaderj", gives_one);
EXPORT_AS("_Z10imbeginJob" UINT64, gives_one);
EXPORT_AS("_Z11imcancelJobj", gives_one);
IM_STATUS imsync(int fence) { return (void)fence, IM_STATUS_SUCCESS; }
IM_STATUS imconfig(IM_CONFIG_NAME name, uint64_t value) { return (void)name, (void)value, IM_STATUS_SUCCESS; }
static IM_STATUS end_job(im_job_handle_t job, int sync, int awaited, int *fence) {
    return (void)job, (void)sync, (void)awaited, finished(IM_STATUS_SUCCESS, fence);
}
EXPORT_AS("_Z8imendJobjiiPi", end_job);

#define LACKS(name, plain, mangled)                                                                        \
    static IM_STATUS lacks_##name(void) {                                                                  \
        return refuse(#name, CALLER, "lacking", "the mock RGA lacks this function"), IM_STATUS_NOT_SUPPORTED; \
    }                                                                                                      \
    EXPORT_AS(plain, lacks_##name);                                                                        \
    EXPORT_AS(mangled, lacks_##name)
LACKS(imblend, "imblend_t", "_Z7imblend" TWO_BUFFERS "iiPi");
LACKS(imcolorkey, "imcolorkey_t", "_Z10imcolorkey" TWO_BUFFERS "17im_colorkey_rangeiiPi");
LACKS(imcomposite, "imcomposite_t", "_Z11imcomposite" TWO_BUFFERS "S_iiPi");
LACKS(immosaic, "immosaic", "_Z8immosaic12rga_buffer_t7im_rectiiPi");
LACKS(imosd, "imosd", "_Z5imosd" TWO_BUFFERS "7im_rectP6im_osdiPi");
LACKS(impalette, "impalette_t", "_Z9impalette" TWO_BUFFERS "S_iPi");
LACKS(imquantize, "imquantize_t", "_Z10imquantize" TWO_BUFFERS "5im_nniPi");
LACKS(imrop, "imrop_t", "_Z5imrop" TWO_BUFFERS "iiPi");
