/* A mock of librknnrt.so with the documented binary layout, for the real RKNNLite to load under qemu.
 * Every model takes one int8 image of 48x32. It accepts whatever it is given, and prints the declaration. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNTS, INPUT, OUTPUT, VERSIONS = 5, NATIVE_INPUT = 8, UNSUPPORTED = -5 };
enum { NHWC = 1, INT8 = 2, AFFINE = 2, SCORES = 4 };

typedef struct {
    uint32_t index, n_dims, dims[16];
    char name[256];
    uint32_t n_elems, size, fmt, type, qnt_type;
    int8_t fl;
    int32_t zp;
    float scale;
    uint32_t w_stride, size_with_stride;
    uint8_t pass_through;
    uint32_t h_stride;
} Tensor;
typedef struct { uint32_t index; void *buf; uint32_t size; uint8_t pass_through; uint32_t type, fmt; } Input;
typedef struct { uint8_t want_float, is_prealloc; uint32_t index; void *buf; uint32_t size; } Output;

int rknn_init(uint64_t *context) { return *context = 1, 0; }
int rknn_destroy(void) { return 0; }
int rknn_run(void) { return 0; }
int rknn_set_core_mask(void) { return 0; }
int rknn_outputs_release(void) { return 0; }
int rknn_set_input_shapes(void) { return 0; }

int rknn_query(uint64_t context, int command, void *answer) {
    if (command == COUNTS)
        memcpy(answer, (uint32_t[]){1, 1}, 8);
    else if (command == INPUT || command == NATIVE_INPUT)
        *(Tensor *)answer = (Tensor){0, 4, {1, 32, 48, 3}, "x", 4608, 4608, NHWC, INT8, AFFINE, 0, -128, 1 / 255.f, 48, 4608};
    else if (command == OUTPUT)
        *(Tensor *)answer = (Tensor){0, 2, {1, SCORES}, "y", SCORES, 4 * SCORES};
    else if (command == VERSIONS)
        strcpy(answer, "2.5.0 (mock)"), strcpy((char *)answer + 256, "0.9.8");
    else
        return UNSUPPORTED;
    return 0;
}

int rknn_inputs_set(uint64_t context, uint32_t count, Input *inputs) {
    printf("runtime got %u bytes, pass_through %d\n", inputs->size, inputs->pass_through);
    fflush(stdout);
    return 0;
}

int rknn_outputs_get(uint64_t context, uint32_t count, Output *outputs) {
    if (!outputs->is_prealloc) outputs->buf = calloc(SCORES, 4);
    outputs->size = 4 * SCORES;
    return 0;
}
