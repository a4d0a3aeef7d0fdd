/* The mock RGA's pixels. Its filter is a triangle that widens as the picture shrinks. That averages, as RGA
 * does, but RGA's own weights are not published: no finding may rest on these. */
#include <stdlib.h>

#include "rga.h"

static const Format formats[] = {
    {RK_FORMAT_RGB_888, PACKED_RGB, 3, {0, 1, 2}, 1},        {RK_FORMAT_BGR_888, PACKED_RGB, 3, {2, 1, 0}, 1},
    {RK_FORMAT_RGBA_8888, PACKED_RGB, 4, {0, 1, 2}, 1},      {RK_FORMAT_RGBX_8888, PACKED_RGB, 4, {0, 1, 2}, 1},
    {RK_FORMAT_BGRA_8888, PACKED_RGB, 4, {2, 1, 0}, 1},      {RK_FORMAT_BGRX_8888, PACKED_RGB, 4, {2, 1, 0}, 1},
    {RK_FORMAT_ARGB_8888, PACKED_RGB, 4, {1, 2, 3}, 1},      {RK_FORMAT_XRGB_8888, PACKED_RGB, 4, {1, 2, 3}, 1},
    {RK_FORMAT_ABGR_8888, PACKED_RGB, 4, {3, 2, 1}, 1},      {RK_FORMAT_XBGR_8888, PACKED_RGB, 4, {3, 2, 1}, 1},
    {RK_FORMAT_YCbCr_420_SP, SEMI_PLANAR, 1, {0, 0, 1}, 2},  {RK_FORMAT_YCrCb_420_SP, SEMI_PLANAR, 1, {0, 1, 0}, 2},
    {RK_FORMAT_YCbCr_422_SP, SEMI_PLANAR, 1, {0, 0, 1}, 1},  {RK_FORMAT_YCrCb_422_SP, SEMI_PLANAR, 1, {0, 1, 0}, 1},
    {RK_FORMAT_YCbCr_420_P, PLANAR, 1, {0, 0, 1}, 2},        {RK_FORMAT_YCrCb_420_P, PLANAR, 1, {0, 1, 0}, 2},
    {RK_FORMAT_YCbCr_422_P, PLANAR, 1, {0, 0, 1}, 1},        {RK_FORMAT_YCrCb_422_P, PLANAR, 1, {0, 1, 0}, 1},
    {RK_FORMAT_YUYV_422, PACKED_YUV, 2, {0, 1, 3}, 1},       {RK_FORMAT_YVYU_422, PACKED_YUV, 2, {0, 3, 1}, 1},
    {RK_FORMAT_UYVY_422, PACKED_YUV, 2, {1, 0, 2}, 1},       {RK_FORMAT_VYUY_422, PACKED_YUV, 2, {1, 2, 0}, 1},
    {RK_FORMAT_YCbCr_400, LUMA, 1, {0, 0, 0}, 1},
};

const Format *find_format(int code) {
    if (code > 0 && code < 0x100) code <<= 8; /* As older headers number them. */
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (formats[i].code == code) return &formats[i];
    return NULL;
}

size_t bytes_of(const Format *format, int wstride, int hstride) {
    size_t plane = (size_t)wstride * (size_t)hstride;
    int has_chroma_planes = format->packing == SEMI_PLANAR || format->packing == PLANAR;
    return plane * (size_t)format->pixel_bytes + (has_chroma_planes ? plane / (size_t)format->chroma_rows : 0);
}

/* Where the three values of a pixel lie. */
static inline void locate(const Surface *surface, int column, int row, size_t at[3]) {
    const Format *format = surface->format;
    size_t x = (size_t)(surface->rect.x + column), y = (size_t)(surface->rect.y + row), pitch = (size_t)surface->wstride;
    size_t plane = pitch * (size_t)surface->hstride, chroma_row = y >> (format->chroma_rows - 1);
    at[0] = (y * pitch + x) * (size_t)format->pixel_bytes + (size_t)format->order[0];
    for (int i = 1; i < 3; i++) {
        size_t turn = (size_t)format->order[i];
        switch (format->packing) {
        case SEMI_PLANAR: at[i] = plane + chroma_row * pitch + x / 2 * 2 + turn; break;
        case PLANAR: at[i] = plane + turn * (plane >> format->chroma_rows) + chroma_row * (pitch / 2) + x / 2; break;
        case PACKED_YUV: at[i] = (y * pitch + x / 2 * 2) * 2 + turn; break;
        default: at[i] = at[0] - (size_t)format->order[0] + turn;
        }
    }
}

static float clipped(float value) { return value < 0 ? 0 : value > 255 ? 255 : value; }

static void convert(float *pixels, int count, Matrix matrix, int to_rgb) {
    const float red = matrix.is_bt709 ? 0.2126f : 0.299f, blue = matrix.is_bt709 ? 0.0722f : 0.114f, green = 1 - red - blue;
    const float black = matrix.is_full_range ? 0 : 16, luma_gain = matrix.is_full_range ? 1 : 219 / 255.f;
    const float chroma_gain = matrix.is_full_range ? 1 : 224 / 255.f;
    const float u_gain = chroma_gain / (2 - 2 * blue), v_gain = chroma_gain / (2 - 2 * red);
    for (float *p = pixels; p < pixels + 3 * count; p += 3) {
        if (to_rgb) {
            float y = (p[0] - black) / luma_gain, b = y + (p[1] - 128) / u_gain, r = y + (p[2] - 128) / v_gain;
            p[0] = clipped(r), p[1] = clipped((y - red * r - blue * b) / green), p[2] = clipped(b);
        } else {
            float r = p[0], b = p[2], y = red * r + green * p[1] + blue * b;
            p[0] = black + y * luma_gain, p[1] = 128 + (b - y) * u_gain, p[2] = 128 + (r - y) * v_gain;
        }
    }
}

static void read_row(const Surface *from, int row, float *to) {
    size_t at[3];
    for (int x = 0; x < from->rect.width; x++) {
        locate(from, x, row, at);
        for (int i = 0; i < 3; i++) *to++ = i && from->format->packing == LUMA ? 128 : from->bytes[at[i]];
    }
}

static void write_pixel(const Surface *to, int x, int y, const float *values) {
    const Format *format = to->format;
    int has_chroma = format->packing == PACKED_RGB ||
                     (format->packing != LUMA && (x % 2 == 0 || to->rect.x % 2) && y % format->chroma_rows == 0);
    size_t at[3];
    locate(to, x, y, at);
    for (int i = 0; i < (has_chroma ? 3 : 1); i++) to->bytes[at[i]] = (uint8_t)(clipped(values[i]) + 0.5f);
    if (format->pixel_bytes == 4) to->bytes[at[1] - (size_t)format->order[1] + (format->order[1] == 1 ? 3 : 0)] = 255;
}

typedef struct { int first, count; } Taps;

/* Fills `taps`, and returns `*most` weights for each. */
static float *make_filter(int from, int to, Taps *taps, int *most) {
    double step = (double)from / to, reach = step > 1 ? step : 1;
    *most = 2 * (int)reach + 3;
    float *weights = calloc((size_t)to * (size_t)*most, sizeof *weights);
    for (int i = 0; weights && i < to; i++) {
        double centre = (i + 0.5) * step, sum = 0;
        int first = centre > reach ? (int)(centre - reach + 0.5) : 0, end = (int)(centre + reach + 0.5);
        taps[i] = (Taps){first, (end < from ? end : from) - first};
        float *own = weights + i * *most;
        for (int k = 0; k < taps[i].count; k++) {
            double apart = (first + k + 0.5 - centre) / reach, weight = 1 - (apart < 0 ? -apart : apart);
            sum += own[k] = weight > 0 ? (float)weight : 0;
        }
        for (int k = 0; k < taps[i].count; k++) own[k] /= (float)sum;
    }
    return weights;
}

static void write_turned(const Surface *to, int usage, int x, int y, const float *values) {
    int right = to->rect.width - 1, bottom = to->rect.height - 1, column = x, row = y;
    if (usage & IM_HAL_TRANSFORM_ROT_90) column = right - y, row = x;
    if (usage & IM_HAL_TRANSFORM_ROT_180) column = right - x, row = bottom - y;
    if (usage & IM_HAL_TRANSFORM_ROT_270) column = y, row = bottom - x;
    if (usage & (IM_HAL_TRANSFORM_FLIP_H | IM_HAL_TRANSFORM_FLIP_H_V)) column = right - column;
    if (usage & (IM_HAL_TRANSFORM_FLIP_V | IM_HAL_TRANSFORM_FLIP_H_V)) row = bottom - row;
    write_pixel(to, column, row, values);
}

int blit(const Surface *from, const Surface *to, int usage, Matrix matrix) {
    int is_turned = usage & (IM_HAL_TRANSFORM_ROT_90 | IM_HAL_TRANSFORM_ROT_270), most_across, most_down;
    int width = is_turned ? to->rect.height : to->rect.width, height = is_turned ? to->rect.width : to->rect.height;
    int from_rgb = from->format->packing == PACKED_RGB, to_rgb = to->format->packing == PACKED_RGB;
    size_t pitch = 3 * (size_t)width;
    Taps *across = malloc((size_t)(width + height) * sizeof *across), *down = across ? across + width : NULL;
    float *x_weights = across ? make_filter(from->rect.width, width, across, &most_across) : NULL;
    float *y_weights = across ? make_filter(from->rect.height, height, down, &most_down) : NULL;
    float *row = malloc((pitch + 3 * (size_t)from->rect.width) * sizeof *row);
    float *narrow = calloc(pitch * (size_t)from->rect.height, sizeof *narrow);
    int has_memory = x_weights && y_weights && row && narrow;
    for (int y = 0; has_memory && y < from->rect.height; y++) {
        read_row(from, y, row);
        if (from_rgb != to_rgb) convert(row, from->rect.width, matrix, to_rgb);
        float *sum = narrow + (size_t)y * pitch;
        for (int x = 0; x < width; x++, sum += 3)
            for (int k = 0; k < across[x].count; k++)
                for (int i = 0; i < 3; i++) sum[i] += x_weights[x * most_across + k] * row[3 * (across[x].first + k) + i];
    }
    for (int y = 0; has_memory && y < height; y++) {
        memset(row, 0, pitch * sizeof *row);
        for (int k = 0; k < down[y].count; k++) {
            const float *source = narrow + (size_t)(down[y].first + k) * pitch, weight = y_weights[y * most_down + k];
            for (size_t i = 0; i < pitch; i++) row[i] += weight * source[i];
        }
        for (int x = 0; x < width; x++) write_turned(to, usage, x, y, row + 3 * x);
    }
    free(across), free(x_weights), free(y_weights), free(row), free(narrow);
    return has_memory;
}

int fill(const Surface *to, uint32_t color, Matrix matrix) {
    /* Red is the lowest byte, as in Rockchip's samples. Its guide says the highest. */
    float values[3] = {(float)(color & 255), (float)(color >> 8 & 255), (float)(color >> 16 & 255)};
    if (to->format->packing != PACKED_RGB) convert(values, 1, matrix, 0);
    for (int y = 0; y < to->rect.height; y++)
        for (int x = 0; x < to->rect.width; x++) write_pixel(to, x, y, values);
    return 1;
}
