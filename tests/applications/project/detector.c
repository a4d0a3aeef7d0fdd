/* A YOLOv5 application as one is written for a board: detector MODEL OPTIONS IMAGE.ppm. Options plant faults. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "im2d.h"
#include "rknn_api.h"

int rknn_matmul_run(rknn_context);

enum { LEVELS = 3, CLASSES = 3, FIELDS = 5 + CLASSES };
static const float anchors[LEVELS][6] = {{10, 13, 16, 30, 33, 23}, {30, 61, 62, 45, 59, 119}, {116, 90, 156, 198, 373, 326}};
static const char *options, *names[CLASSES] = {"cat", "dog", "bird"};
static struct { int width, height, stride, fd; uint8_t *rgb; } image;
static struct { float scale; im_rect rect; } place;

static int has(const char *option) { return strstr(options, option) != NULL; }

static void *allocate(size_t bytes) {
    struct { uint64_t length; uint32_t fd, fd_flags; uint64_t heap_flags; } request = {bytes, 0, O_RDWR, 0};
    if (!has("heap")) return calloc(bytes, 1);
    int heap = open("/dev/dma_heap/system", O_RDWR);
    if (heap < 0 || ioctl(heap, 0xC0184800u, &request) < 0) exit(3);
    image.fd = (int)request.fd;
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, image.fd, 0);
}

static void read_image(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fscanf(file, "P6 %d %d 255", &image.width, &image.height) != 2 || fgetc(file) < 0) exit(4);
    image.stride = has("unaligned") ? image.width : (image.width + 15) / 16 * 16;
    image.rgb = allocate(3 * (size_t)image.stride * image.height);
    for (int y = 0; y < image.height; y++)
        if (!fread(image.rgb + 3 * y * image.stride, 3, image.width, file)) exit(4);
    fclose(file);
}

static void resize_on_cpu(uint8_t *to, int stride) {
    for (int y = 0; y < place.rect.height; y++)
        for (int x = 0; x < place.rect.width; x++) {
            int column = (int)(x * (1 / ((double)place.rect.width / image.width)));
            int row = (int)(y * (1 / ((double)place.rect.height / image.height)));
            memcpy(to + 3 * ((place.rect.y + y) * stride + place.rect.x + x), image.rgb + 3 * (row * image.stride + column), 3);
        }
}

static void letterbox(uint8_t *to, int width, int height, int stride) {
    double scale = fmin((double)width / image.width, (double)height / image.height);
    int across = (int)lrint(image.width * scale), down = (int)lrint(image.height * scale);
    place.scale = (float)scale, place.rect = (im_rect){(width - across) / 2, (height - down) / 2, across, down};
    rga_buffer_t from = image.fd ? wrapbuffer_fd(image.fd, image.width, image.height, RK_FORMAT_RGB_888, image.stride, 0)
                                 : wrapbuffer_virtualaddr(image.rgb, image.width, image.height, RK_FORMAT_RGB_888, image.stride, 0);
    rga_buffer_t canvas = wrapbuffer_virtualaddr(to, width, height, has("bgr") ? RK_FORMAT_BGR_888 : RK_FORMAT_RGB_888, stride, 0);
    memset(to, has("black") ? 0 : 114, 3 * (size_t)stride * height);
    if (has("exchanged")) from = wrapbuffer_virtualaddr(image.rgb, image.height, image.width, RK_FORMAT_RGB_888);
    if (has("own-rga") && open("/dev/rga", O_RDWR) >= 0) exit(5);
    if (has("cpu")) return resize_on_cpu(to, stride);
    IM_STATUS status = improcess(from, canvas, (rga_buffer_t){0}, (im_rect){0}, place.rect, (im_rect){0}, 0);
    if (status != IM_STATUS_SUCCESS && has("copes")) resize_on_cpu(to, stride);
}

static float value_at(const void *data, const rknn_tensor_attr *attr, const rknn_tensor_attr *first, int channel, int cell) {
    int cells = (int)(attr->dims[2] * attr->dims[3]), at = channel * cells + cell, group = (int)attr->dims[4];
    if (attr->fmt == RKNN_TENSOR_NC1HWC2 && !has("planes")) at = (channel / group * cells + cell) * group + channel % group;
    if (has("first-constants")) attr = first;
    if (has("want-float") && !has("twice") && !has("as-int8")) return ((const float *)data)[at];
    float step = has("twice") ? ((const float *)data)[at] : has("as-uint8") ? ((const uint8_t *)data)[at] : ((const int8_t *)data)[at];
    return (step - (float)attr->zp) * attr->scale;
}

static void paint(int left, int top, int right, int bottom) {
    for (int y = top < 0 ? 0 : top; y <= bottom && y < image.height; y++)
        for (int x = left < 0 ? 0 : left; x <= right && x < image.width; x++)
            if (x - left < 2 || right - x < 2 || y - top < 2 || bottom - y < 2) memcpy(image.rgb + 3 * (y * image.stride + x), "\xff\0", 3);
}

static int show(int label, float score, float x, float y, float width, float height) {
    if (!has("no-pad")) x -= (float)place.rect.x, y -= (float)place.rect.y;
    float edges[] = {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
    int box[4];
    for (int i = 0; i < 4; i++) box[i] = (int)fmaxf(fminf(edges[i] / place.scale, 1e6f), -1e6f);
    if (has("paints")) paint(box[0], box[1], box[2], box[3]);
    else printf("%s @ (%d %d %d %d) %.3f\n", names[label], box[0], box[1], box[2], box[3], score);
    return 1;
}

static void decode(void *data[LEVELS], const rknn_tensor_attr attrs[LEVELS]) {
    enum { MOST_SHOWN = 128 };
    for (int level = 0, shown = 0; level < LEVELS; level++)
        for (int anchor = 0, columns = (int)attrs[level].dims[3]; anchor < 3; anchor++)
            for (int cell = 0; cell < (int)attrs[level].dims[2] * columns && shown < MOST_SHOWN; cell++) {
                float v[FIELDS], stride = (float)(8 << level);
                int best = 5;
                for (int i = 0; i < FIELDS; i++) {
                    v[i] = value_at(data[level], attrs + level, attrs, anchor * FIELDS + i, cell);
                    if (has("sigmoid")) v[i] = 1 / (1 + expf(-v[i]));
                    if (i > 5 && v[i] > v[best]) best = i;
                }
                if (v[4] * v[best] > 0.4f)
                    shown += show(best - 5, v[4] * v[best], (2 * v[0] - 0.5f + (float)(cell % columns)) * stride,
                                  (2 * v[1] - 0.5f + (float)(cell / columns)) * stride, 4 * v[2] * v[2] * anchors[level][2 * anchor],
                                  4 * v[3] * v[3] * anchors[level][2 * anchor + 1]);
            }
}

static void save(const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) return;
    fprintf(file, "P6 %d %d 255\n", image.width, image.height);
    for (int y = 0; y < image.height; y++) fwrite(image.rgb + 3 * y * image.stride, 3, image.width, file);
    fclose(file);
}

static void run_copying(rknn_context context, rknn_tensor_attr attr, rknn_tensor_attr attrs[LEVELS]) {
    rknn_input input = {0, malloc(attr.n_elems), attr.n_elems, 0, RKNN_TENSOR_UINT8, RKNN_TENSOR_NHWC};
    rknn_output outputs[LEVELS] = {{0}};
    letterbox(input.buf, (int)attr.dims[2], (int)attr.dims[1], (int)attr.dims[2]);
    if (has("nchw")) input.fmt = RKNN_TENSOR_NCHW;
    rknn_inputs_set(context, 1, &input); /* FEEDS */
    rknn_run(context, NULL);
    free(input.buf);
    for (int i = 0; i < LEVELS; i++) outputs[i].want_float = (uint8_t)has("want-float");
    if (rknn_outputs_get(context, LEVELS, outputs, NULL) < 0) return;
    decode((void *[]){outputs[0].buf, outputs[1].buf, outputs[2].buf}, attrs);
    rknn_outputs_release(context, LEVELS, outputs);
}

static void run_zero_copy(rknn_context context, rknn_tensor_attr attr, rknn_tensor_attr attrs[LEVELS]) {
    rknn_tensor_mem *input = rknn_create_mem(context, attr.size_with_stride), *outputs[LEVELS];
    attr.type = RKNN_TENSOR_UINT8;
    rknn_set_io_mem(context, input, &attr);
    for (int i = 0; i < LEVELS; i++) rknn_set_io_mem(context, outputs[i] = rknn_create_mem(context, attrs[i].size_with_stride), attrs + i);
    letterbox(input->virt_addr, (int)attr.dims[2], (int)attr.dims[1], (int)(has("packed") ? attr.dims[2] : attr.w_stride));
    rknn_run(context, NULL);
    decode((void *[]){outputs[0]->virt_addr, outputs[1]->virt_addr, outputs[2]->virt_addr}, attrs);
    for (int i = 0; i < LEVELS; i++) rknn_destroy_mem(context, outputs[i]);
    rknn_destroy_mem(context, input);
}

int main(int argc, char **argv) {
    rknn_context context;
    rknn_tensor_attr attr = {0}, attrs[LEVELS] = {{0}};
    if (argc != 4 || rknn_init(&context, argv[1], 0, 0, NULL) < 0) return 2;
    options = argv[2];
    if (has("matmul") && rknn_matmul_run(context) < 0) return 6;
    if (has("cores")) rknn_set_core_mask(context, RKNN_NPU_CORE_0_1_2);
    rknn_query(context, RKNN_QUERY_INPUT_ATTR, &attr, sizeof attr);
    for (uint32_t i = 0; i < LEVELS; i++) {
        attrs[i].index = i;
        rknn_query(context, has("zero-copy") ? RKNN_QUERY_NATIVE_OUTPUT_ATTR : RKNN_QUERY_OUTPUT_ATTR, attrs + i, sizeof attr);
    }
    read_image(argv[3]);
    (has("zero-copy") ? run_zero_copy : run_copying)(context, attr, attrs);
    save(getenv("RESULT") ? getenv("RESULT") : "result.png");
    return rknn_destroy(context);
}
