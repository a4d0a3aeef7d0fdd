// A mock for the NPU's C API, written from its documented field names.
// It has only what the generated code touches. The values are its own, so that none can be assumed.
#ifndef RKNN_API_DOUBLE_H
#define RKNN_API_DOUBLE_H

#include <stdint.h>

typedef enum { RKNN_TENSOR_FLOAT32 = 41, RKNN_TENSOR_INT8, RKNN_TENSOR_UINT8 } rknn_tensor_type;
typedef enum { RKNN_TENSOR_NCHW = 51, RKNN_TENSOR_NHWC } rknn_tensor_format;

typedef struct {
    uint32_t index;
    void *buf;
    uint32_t size;
    uint8_t pass_through;
    rknn_tensor_type type;
    rknn_tensor_format fmt;
} rknn_input;

typedef struct {
    uint32_t w_stride;
    uint8_t pass_through;
    rknn_tensor_type type;
    rknn_tensor_format fmt;
} rknn_tensor_attr;

#endif
