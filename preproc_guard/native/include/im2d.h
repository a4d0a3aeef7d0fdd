/* The part of librga's im2d interface, versions 1.9 and 1.10, that the mock carries out. It is written from
 * Rockchip's RGA guide, and is not Rockchip's header. A program that has that one keeps using it. */
#ifndef PREPROC_GUARD_IM2D_H
#define PREPROC_GUARD_IM2D_H
#include <stdint.h>
#include <string.h>

typedef enum {
    RK_FORMAT_RGBA_8888 = 0x000, RK_FORMAT_RGBX_8888 = 0x100, RK_FORMAT_RGB_888 = 0x200,
    RK_FORMAT_BGRA_8888 = 0x300, RK_FORMAT_BGR_888 = 0x700, RK_FORMAT_YCbCr_422_SP = 0x800,
    RK_FORMAT_YCbCr_422_P = 0x900, RK_FORMAT_YCbCr_420_SP = 0xa00, RK_FORMAT_YCbCr_420_P = 0xb00,
    RK_FORMAT_YCrCb_422_SP = 0xc00, RK_FORMAT_YCrCb_422_P = 0xd00, RK_FORMAT_YCrCb_420_SP = 0xe00,
    RK_FORMAT_YCrCb_420_P = 0xf00, RK_FORMAT_YCbCr_400 = 0x1500, RK_FORMAT_BGRX_8888 = 0x1600,
    RK_FORMAT_YVYU_422 = 0x1800, RK_FORMAT_VYUY_422 = 0x1a00, RK_FORMAT_YUYV_422 = 0x1c00,
    RK_FORMAT_UYVY_422 = 0x1e00, RK_FORMAT_ARGB_8888 = 0x2800, RK_FORMAT_XRGB_8888 = 0x2900,
    RK_FORMAT_ABGR_8888 = 0x2c00, RK_FORMAT_XBGR_8888 = 0x2d00, RK_FORMAT_UNKNOWN = 0x10000
} RgaSURF_FORMAT;
typedef enum {
    IM_STATUS_ILLEGAL_PARAM = -4, IM_STATUS_INVALID_PARAM, IM_STATUS_OUT_OF_MEMORY, IM_STATUS_NOT_SUPPORTED,
    IM_STATUS_FAILED, IM_STATUS_SUCCESS, IM_STATUS_NOERROR
} IM_STATUS;
typedef enum {
    IM_HAL_TRANSFORM_ROT_90 = 1, IM_HAL_TRANSFORM_ROT_180 = 2, IM_HAL_TRANSFORM_ROT_270 = 4,
    IM_HAL_TRANSFORM_FLIP_H = 8, IM_HAL_TRANSFORM_FLIP_V = 16, IM_HAL_TRANSFORM_FLIP_H_V = 32,
    IM_HAL_TRANSFORM_MASK = 63, IM_ALPHA_BLEND_SRC = 1 << 7, IM_SYNC = 1 << 19, IM_CROP = 1 << 20,
    IM_COLOR_FILL = 1 << 21, IM_ASYNC = 1 << 26
} IM_USAGE;
typedef enum {
    IM_COLOR_SPACE_DEFAULT, IM_YUV_TO_RGB_BT601_LIMIT, IM_YUV_TO_RGB_BT601_FULL, IM_YUV_TO_RGB_BT709_LIMIT,
    IM_RGB_TO_YUV_BT601_FULL = 4, IM_RGB_TO_YUV_BT601_LIMIT = 8, IM_RGB_TO_YUV_BT709_LIMIT = 12,
    IM_RGB_FULL = 0x100, IM_YUV_BT601_LIMIT_RANGE = 0x300, IM_YUV_BT601_FULL_RANGE = 0x400,
    IM_YUV_BT709_LIMIT_RANGE = 0x500, IM_YUV_BT709_FULL_RANGE = 0x600
} IM_COLOR_SPACE_MODE;
typedef enum { IM_BORDER_CONSTANT } IM_BORDER_TYPE;
typedef enum { IM_CONFIG_SCHEDULER_CORE, IM_CONFIG_PRIORITY, IM_CONFIG_CHECK } IM_CONFIG_NAME;
typedef enum {
    IM_SCHEDULER_DEFAULT, IM_SCHEDULER_RGA3_CORE0, IM_SCHEDULER_RGA3_CORE1, IM_SCHEDULER_RGA2_CORE0 = 4
} IM_SCHEDULER_CORE;
typedef enum { RGA_VENDOR, RGA_VERSION, RGA_ALL = 10 } IM_INFORMATION;

typedef uint32_t rga_buffer_handle_t, im_job_handle_t;
typedef struct { int x, y, width, height; } im_rect;
typedef struct { uint32_t width, height, format; } im_handle_param_t;
typedef struct {
    void *vir_addr, *phy_addr;
    int fd, width, height, wstride, hstride, format, color_space_mode, global_alpha, rd_mode, color;
    int unused[9];
    rga_buffer_handle_t handle;
} rga_buffer_t;
typedef struct im_opt {
    uint32_t version;
    int color, unused[9], priority, core;
} im_opt_t;

#ifdef __cplusplus
extern "C" {
#endif
rga_buffer_handle_t importbuffer_fd(int fd, im_handle_param_t *);
rga_buffer_handle_t importbuffer_virtualaddr(void *address, im_handle_param_t *);
rga_buffer_handle_t importbuffer_physicaladdr(uint64_t address, im_handle_param_t *);
IM_STATUS releasebuffer_handle(rga_buffer_handle_t);
rga_buffer_t wrapbuffer_virtualaddr_t(void *address, int width, int height, int wstride, int hstride, int format);
rga_buffer_t wrapbuffer_physicaladdr_t(void *address, int width, int height, int wstride, int hstride, int format);
rga_buffer_t wrapbuffer_fd_t(int fd, int width, int height, int wstride, int hstride, int format);
rga_buffer_t wrapbuffer_handle_t(rga_buffer_handle_t, int width, int height, int wstride, int hstride, int format);
IM_STATUS imcheck_t(rga_buffer_t from, rga_buffer_t to, rga_buffer_t pattern, im_rect, im_rect, im_rect, int usage);
IM_STATUS improcess(rga_buffer_t from, rga_buffer_t to, rga_buffer_t pattern, im_rect, im_rect, im_rect, int usage);
IM_STATUS imcopy_t(rga_buffer_t from, rga_buffer_t to, int sync);
IM_STATUS imresize_t(rga_buffer_t from, rga_buffer_t to, double fx, double fy, int interpolation, int sync);
IM_STATUS imcrop_t(rga_buffer_t from, rga_buffer_t to, im_rect, int sync);
IM_STATUS imtranslate_t(rga_buffer_t from, rga_buffer_t to, int x, int y, int sync);
IM_STATUS imcvtcolor_t(rga_buffer_t from, rga_buffer_t to, int from_format, int to_format, int mode, int sync);
IM_STATUS imrotate_t(rga_buffer_t from, rga_buffer_t to, int usage, int sync);
IM_STATUS imflip_t(rga_buffer_t from, rga_buffer_t to, int usage, int sync);
IM_STATUS imfill_t(rga_buffer_t to, im_rect, int color, int sync);
IM_STATUS imsync(int fence);
IM_STATUS imconfig(IM_CONFIG_NAME, uint64_t value);
void imsetColorSpace(rga_buffer_t *, IM_COLOR_SPACE_MODE);
const char *imStrError_t(IM_STATUS);
const char *querystring(int name);
float get_bpp_from_format(int format);
#ifdef __cplusplus
}

rga_buffer_handle_t importbuffer_fd(int fd, int bytes);
rga_buffer_handle_t importbuffer_fd(int fd, int width, int height, int format);
rga_buffer_handle_t importbuffer_virtualaddr(void *address, int bytes);
rga_buffer_handle_t importbuffer_virtualaddr(void *address, int width, int height, int format);
IM_STATUS improcess(rga_buffer_t from, rga_buffer_t to, rga_buffer_t pattern, im_rect, im_rect, im_rect, int,
                    int *fence, im_opt_t *, int usage);
IM_STATUS imcopy(rga_buffer_t from, rga_buffer_t to, int sync = 1, int *fence = 0);
IM_STATUS imresize(rga_buffer_t from, rga_buffer_t to, double fx = 0, double fy = 0, int = 0, int sync = 1,
                   int *fence = 0);
IM_STATUS imcrop(rga_buffer_t from, rga_buffer_t to, im_rect, int sync = 1, int *fence = 0);
IM_STATUS imtranslate(rga_buffer_t from, rga_buffer_t to, int x, int y, int sync = 1, int *fence = 0);
IM_STATUS imcvtcolor(rga_buffer_t from, rga_buffer_t to, int from_format, int to_format, int mode = 0,
                     int sync = 1, int *fence = 0);
IM_STATUS imrotate(rga_buffer_t from, rga_buffer_t to, int usage, int sync = 1, int *fence = 0);
IM_STATUS imflip(rga_buffer_t from, rga_buffer_t to, int usage, int sync = 1, int *fence = 0);
IM_STATUS imfill(rga_buffer_t to, im_rect, int color, int sync = 1, int *fence = 0);
IM_STATUS imrectangle(rga_buffer_t to, im_rect, uint32_t color, int thickness, int sync = 1, int *fence = 0);
IM_STATUS immakeBorder(rga_buffer_t from, rga_buffer_t to, int top, int bottom, int left, int right, int type,
                       int color = 0, int sync = 1, int = -1, int *fence = 0);
im_job_handle_t imbeginJob(uint64_t flags = 0);
IM_STATUS imcopyTask(im_job_handle_t, rga_buffer_t from, rga_buffer_t to);
IM_STATUS imresizeTask(im_job_handle_t, rga_buffer_t from, rga_buffer_t to, double fx = 0, double fy = 0, int = 0);
IM_STATUS imfillTask(im_job_handle_t, rga_buffer_t to, im_rect, uint32_t color);
IM_STATUS improcessTask(im_job_handle_t, rga_buffer_t from, rga_buffer_t to, rga_buffer_t pattern, im_rect, im_rect,
                        im_rect, im_opt_t *, int usage);
IM_STATUS imendJob(im_job_handle_t, int sync = IM_SYNC, int = 0, int *fence = 0);
IM_STATUS imcancelJob(im_job_handle_t);

inline IM_STATUS imcheck(rga_buffer_t from, rga_buffer_t to, im_rect from_rect, im_rect to_rect, int usage = 0) {
    return imcheck_t(from, to, rga_buffer_t(), from_rect, to_rect, im_rect(), usage);
}
inline const char *imStrError(int status = IM_STATUS_INVALID_PARAM) { return imStrError_t((IM_STATUS)status); }
#elif !defined PREPROC_GUARD_MOCK
/* The trailing values stand in for the arguments that are left out. */
#define IM2D_FIRST(a, ...) a
#define IM2D_THREE(a, b, c, ...) a, b, c
#define IM2D_FIVE(a, b, c, d, e, ...) a, b, c, d, e
#define IM2D_RESIZE(to, ...) to, IM2D_THREE(__VA_ARGS__)
#define IM2D_CHECK(from_rect, to_rect, usage, ...) (rga_buffer_t){0}, from_rect, to_rect, (im_rect){0}, usage
#define imcheck(from, to, ...) imcheck_t(from, to, IM2D_CHECK(__VA_ARGS__, 0, 0))
#define imcopy(from, ...) imcopy_t(from, IM2D_FIRST(__VA_ARGS__, 0), 1)
#define imresize(from, ...) imresize_t(from, IM2D_RESIZE(__VA_ARGS__, 0, 0, 0, 0), 1)
#define imcrop(from, to, ...) imcrop_t(from, to, IM2D_FIRST(__VA_ARGS__, 0), 1)
#define imcvtcolor(...) imcvtcolor_t(IM2D_FIVE(__VA_ARGS__, 0, 0), 1)
#define imrotate(...) imrotate_t(IM2D_THREE(__VA_ARGS__, 0), 1)
#define imflip(...) imflip_t(IM2D_THREE(__VA_ARGS__, 0), 1)
#define imfill(...) imfill_t(IM2D_THREE(__VA_ARGS__, 0), 1)
#define imStrError(status) imStrError_t((IM_STATUS)(status))
#endif

/* The strides may follow the format. A stride of 0 is the width or the height. */
#define IM2D_STRIDES(format, wstride, hstride, ...) wstride, hstride, format
#define wrapbuffer_virtualaddr(at, w, h, ...) wrapbuffer_virtualaddr_t(at, w, h, IM2D_STRIDES(__VA_ARGS__, 0, 0, 0))
#define wrapbuffer_physicaladdr(at, w, h, ...) wrapbuffer_physicaladdr_t(at, w, h, IM2D_STRIDES(__VA_ARGS__, 0, 0, 0))
#define wrapbuffer_fd(fd, w, h, ...) wrapbuffer_fd_t(fd, w, h, IM2D_STRIDES(__VA_ARGS__, 0, 0, 0))
#define wrapbuffer_handle(handle, w, h, ...) wrapbuffer_handle_t(handle, w, h, IM2D_STRIDES(__VA_ARGS__, 0, 0, 0))
#endif
