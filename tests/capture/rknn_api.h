/* A mock of the RKNN runtime's interface, written from its documented names. The order of the fields
 * and the numbers are its own, so that none can be assumed, except that zero means FLOAT32 and NCHW. */
#ifndef RKNN_RUNTIME_DOUBLE_H
#define RKNN_RUNTIME_DOUBLE_H
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RKNN_SUCC 0
#define RKNN_ERR_FAIL (-1)
#define RKNN_MAX_DIMS 16
#ifndef MOCK_OF_OLD_SDK
#define RKNN_MAX_DYNAMIC_SHAPE_NUM 4
#endif

typedef uint64_t rknn_context;
typedef struct rknn_init_extend rknn_init_extend;
typedef struct rknn_run_extend rknn_run_extend;

typedef enum {
    RKNN_QUERY_OUTPUT_ATTR = 30, RKNN_QUERY_INPUT_ATTR, RKNN_QUERY_NATIVE_INPUT_ATTR, RKNN_QUERY_IN_OUT_NUM,
#ifndef MOCK_OF_OLD_SDK
    RKNN_QUERY_CURRENT_INPUT_ATTR
#endif
} rknn_query_cmd;
typedef enum {
    RKNN_TENSOR_FLOAT32, RKNN_TENSOR_UINT8 = 40, RKNN_TENSOR_INT8, RKNN_TENSOR_FLOAT16, RKNN_TENSOR_UINT16,
    RKNN_TENSOR_INT16, RKNN_TENSOR_INT32, RKNN_TENSOR_INT64
} rknn_tensor_type;
typedef enum { RKNN_TENSOR_NCHW, RKNN_TENSOR_NC1HWC2 = 50, RKNN_TENSOR_NHWC } rknn_tensor_format;

typedef struct { uint32_t n_input, n_output; } rknn_input_output_num;
typedef struct {
    char name[256];
    rknn_tensor_type type;
    rknn_tensor_format fmt;
    uint32_t index, n_dims, dims[RKNN_MAX_DIMS], n_elems, w_stride, h_stride, size, size_with_stride;
    float scale;
    int32_t zp;
    uint8_t pass_through;
} rknn_tensor_attr;
typedef struct { uint32_t size; int32_t offset, fd; void *virt_addr; } rknn_tensor_mem;
typedef struct {
    void *buf;
    rknn_tensor_type type;
    rknn_tensor_format fmt;
    uint32_t index, size;
    uint8_t pass_through;
} rknn_input;

int rknn_init(rknn_context *, void *, uint32_t, uint32_t, rknn_init_extend *);
int rknn_dup_context(rknn_context *, rknn_context *);
int rknn_destroy(rknn_context);
int rknn_query(rknn_context, rknn_query_cmd, void *, uint32_t);
int rknn_inputs_set(rknn_context, uint32_t, rknn_input[]);
int rknn_run(rknn_context, rknn_run_extend *);
rknn_tensor_mem *rknn_create_mem_from_fd(rknn_context, int32_t, void *, uint32_t, int32_t);
int rknn_destroy_mem(rknn_context, rknn_tensor_mem *);
int rknn_set_io_mem(rknn_context, rknn_tensor_mem *, rknn_tensor_attr *);
#ifndef MOCK_OF_OLD_SDK
int rknn_set_input_shape(rknn_context, rknn_tensor_attr *);
int rknn_set_input_shapes(rknn_context, uint32_t, rknn_tensor_attr[]);
#endif

#ifdef __cplusplus
}
#endif
#endif
