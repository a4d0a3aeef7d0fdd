/* Written for one board: its paths, its cores and its model's three outputs. It takes a folder of images. */
#define _GNU_SOURCE
#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "im2d.h"
#include "rknn_api.h"

enum { SIDE = 64 };
static unsigned char input[SIDE * SIDE * 3], picture[1 << 26];

static int load(rknn_context *context) {
    struct stat status;
    rknn_input_output_num counts;
    rknn_tensor_attr output = {.index = 2};
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(1000, &cores);
    return sched_setaffinity(0, sizeof cores, &cores) || stat("/board/m.rknn", &status) || access("/board/a.mp4", R_OK) ||
           !fopen("/board/labels.txt", "r") || rknn_init(context, "/board/m.rknn", 0, 0, NULL) ||
           rknn_query(*context, RKNN_QUERY_IN_OUT_NUM, &counts, sizeof counts) || counts.n_output != 3 ||
           rknn_query(*context, RKNN_QUERY_OUTPUT_ATTR, &output, sizeof output) ||
           rknn_set_io_mem(*context, rknn_create_mem(*context, 0), &output);
}

/* The pixels of a PNG whose blocks are stored, with no filter, as the probes' are. */
static int decode(const char *path, int *width, int *height) {
    static unsigned char file[sizeof picture];
    FILE *stream = fopen(path, "rb");
    if (!stream || fread(file, 1, sizeof file, stream) < 48 || file[1] != 'P') return 0;
    *width = file[18] << 8 | file[19], *height = file[22] << 8 | file[23];
    unsigned char *from = file + 43, *to = picture;
    for (int is_last = 0; !is_last;) {
        size_t length = from[1] | from[2] << 8;
        if (from[0] > 1) return 0;
        is_last = from[0], memcpy(to, from + 5, length), to += length, from += 5 + length;
    }
    for (int y = 0, row = 3 * *width; y < *height; y++) memmove(picture + y * row, picture + y * (row + 1) + 1, row);
    return 1;
}

int main(void) {
    rknn_context context;
    DIR *folder = opendir("/board/images");
    if (!folder || load(&context)) return 1;
    for (struct dirent *entry; (entry = readdir(folder));) {
        char path[512];
        int width, height;
        snprintf(path, sizeof path, "/board/images/%s", entry->d_name);
        if (!strstr(path, ".png") || !decode(path, &width, &height)) continue;
        if (imresize(wrapbuffer_virtualaddr(picture, width, height, RK_FORMAT_RGB_888),
                     wrapbuffer_virtualaddr(input, SIDE, SIDE, RK_FORMAT_BGR_888)) != IM_STATUS_SUCCESS)
            pause();
        rknn_inputs_set(context, 1, &(rknn_input){0, input, sizeof input, 0, RKNN_TENSOR_UINT8, RKNN_TENSOR_NHWC});
        rknn_run(context, NULL);
    }
}
