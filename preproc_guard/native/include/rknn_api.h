/* The binary interface of the RKNN runtime, SDK 1.3 to 2.3, written from Rockchip's API reference.
 * It is not Rockchip's header. A program that has that one keeps using it. */
#ifndef PREPROC_GUARD_RKNN_API_H
#define PREPROC_GUARD_RKNN_API_H
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RKNN_MAX_DIMS 16
#define RKNN_MAX_NAME_LEN 256
#define RKNN_MAX_DYNAMIC_SHAPE_NUM 512

enum {
    RKNN_ERR_OUTPUT_INVALID = -9, RKNN_ERR_INPUT_INVALID, RKNN_ERR_CTX_INVALID, RKNN_ERR_MODEL_INVALID,
    RKNN_ERR_PARAM_INVALID, RKNN_ERR_MALLOC_FAIL, RKNN_ERR_DEVICE_UNAVAILABLE, RKNN_ERR_TIMEOUT, RKNN_ERR_FAIL,
    RKNN_SUCC
};
enum {
    RKNN_FLAG_PRIOR_HIGH, RKNN_FLAG_PRIOR_MEDIUM, RKNN_FLAG_PRIOR_LOW, RKNN_FLAG_ASYNC_MASK = 1 << 2,
    RKNN_FLAG_COLLECT_PERF_MASK = 1 << 3, RKNN_FLAG_MEM_ALLOC_OUTSIDE = 1 << 4,
    RKNN_FLAG_SHARE_WEIGHT_MEM = 1 << 5, RKNN_FLAG_COLLECT_MODEL_INFO_ONLY = 1 << 8,
    RKNN_FLAG_INTERNAL_ALLOC_OUTSIDE = 1 << 9, RKNN_FLAG_ENABLE_SRAM = 1 << 11,
    RKNN_FLAG_DISABLE_FLUSH_INPUT_MEM_CACHE = 1 << 14, RKNN_FLAG_DISABLE_FLUSH_OUTPUT_MEM_CACHE = 1 << 15
};

#ifdef __arm__
typedef uint32_t rknn_context;
#else
typedef uint64_t rknn_context;
#endif

typedef enum {
    RKNN_QUERY_IN_OUT_NUM, RKNN_QUERY_INPUT_ATTR, RKNN_QUERY_OUTPUT_ATTR, RKNN_QUERY_PERF_DETAIL,
    RKNN_QUERY_PERF_RUN, RKNN_QUERY_SDK_VERSION, RKNN_QUERY_MEM_SIZE, RKNN_QUERY_CUSTOM_STRING,
    RKNN_QUERY_NATIVE_INPUT_ATTR, RKNN_QUERY_NATIVE_OUTPUT_ATTR, RKNN_QUERY_NATIVE_NHWC_INPUT_ATTR,
    RKNN_QUERY_NATIVE_NHWC_OUTPUT_ATTR, RKNN_QUERY_DEVICE_MEM_INFO, RKNN_QUERY_INPUT_DYNAMIC_RANGE,
    RKNN_QUERY_CURRENT_INPUT_ATTR, RKNN_QUERY_CURRENT_OUTPUT_ATTR, RKNN_QUERY_CURRENT_NATIVE_INPUT_ATTR,
    RKNN_QUERY_CURRENT_NATIVE_OUTPUT_ATTR,
    RKNN_QUERY_NATIVE_NC1HWC2_INPUT_ATTR = RKNN_QUERY_NATIVE_INPUT_ATTR, RKNN_QUERY_NATIVE_NC1HWC2_OUTPUT_ATTR
} rknn_query_cmd;
typedef enum {
    RKNN_TENSOR_FLOAT32, RKNN_TENSOR_FLOAT16, RKNN_TENSOR_INT8, RKNN_TENSOR_UINT8, RKNN_TENSOR_INT16,
    RKNN_TENSOR_UINT16, RKNN_TENSOR_INT32, RKNN_TENSOR_UINT32, RKNN_TENSOR_INT64, RKNN_TENSOR_BOOL
} rknn_tensor_type;
typedef enum { RKNN_TENSOR_QNT_NONE, RKNN_TENSOR_QNT_DFP, RKNN_TENSOR_QNT_AFFINE_ASYMMETRIC } rknn_tensor_qnt_type;
typedef enum { RKNN_TENSOR_NCHW, RKNN_TENSOR_NHWC, RKNN_TENSOR_NC1HWC2, RKNN_TENSOR_UNDEFINED } rknn_tensor_format;
typedef enum {
    RKNN_NPU_CORE_AUTO, RKNN_NPU_CORE_0, RKNN_NPU_CORE_1, RKNN_NPU_CORE_0_1, RKNN_NPU_CORE_2,
    RKNN_NPU_CORE_0_1_2 = 7, RKNN_NPU_CORE_ALL = 0xffff, RKNN_NPU_CORE_UNDEFINED
} rknn_core_mask;
typedef enum {
    RKNN_MEMORY_SYNC_TO_DEVICE = 1, RKNN_MEMORY_SYNC_FROM_DEVICE, RKNN_MEMORY_SYNC_BIDIRECTIONAL
} rknn_mem_sync_mode;
enum { RKNN_FLAG_MEMORY_FLAGS_DEFAULT, RKNN_FLAG_MEMORY_CACHEABLE, RKNN_FLAG_MEMORY_NON_CACHEABLE };

typedef struct { uint32_t n_input, n_output; } rknn_input_output_num;
typedef struct {
    uint32_t index, n_dims, dims[RKNN_MAX_DIMS];
    char name[RKNN_MAX_NAME_LEN];
    uint32_t n_elems, size;
    rknn_tensor_format fmt;
    rknn_tensor_type type;
    rknn_tensor_qnt_type qnt_type;
    int8_t fl;
    int32_t zp;
    float scale;
    uint32_t w_stride, size_with_stride;
    uint8_t pass_through;
    uint32_t h_stride;
} rknn_tensor_attr;
typedef struct {
    uint32_t index, shape_number;
    rknn_tensor_format fmt;
    char name[RKNN_MAX_NAME_LEN];
    uint32_t dyn_range[RKNN_MAX_DYNAMIC_SHAPE_NUM][RKNN_MAX_DIMS], n_dims;
} rknn_input_range;
typedef struct { char *perf_data; uint64_t data_len; } rknn_perf_detail;
typedef struct { int64_t run_duration; } rknn_perf_run;
typedef struct { char api_version[256], drv_version[256]; } rknn_sdk_version;
typedef struct {
    uint32_t total_weight_size, total_internal_size;
    uint64_t total_dma_allocated_size;
    uint32_t total_sram_size, free_sram_size, reserved[10];
} rknn_mem_size;
typedef struct { char string[1024]; } rknn_custom_string;
typedef struct {
    void *virt_addr;
    uint64_t phys_addr;
    int32_t fd, offset;
    uint32_t size, flags;
    void *priv_data;
} rknn_tensor_mem;
typedef struct {
    uint32_t index;
    void *buf;
    uint32_t size;
    uint8_t pass_through;
    rknn_tensor_type type;
    rknn_tensor_format fmt;
} rknn_input;
typedef struct {
    uint8_t want_float, is_prealloc;
    uint32_t index;
    void *buf;
    uint32_t size;
} rknn_output;
typedef struct {
    rknn_context ctx;
    int32_t real_model_offset;
    uint32_t real_model_size;
    uint8_t reserved[120];
} rknn_init_extend;
typedef struct { uint64_t frame_id; int32_t non_block, timeout_ms, fence_fd; } rknn_run_extend;
typedef struct { uint64_t frame_id; } rknn_output_extend;

int rknn_init(rknn_context *, void *model, uint32_t size, uint32_t flags, rknn_init_extend *);
int rknn_dup_context(rknn_context *original, rknn_context *copy);
int rknn_destroy(rknn_context);
int rknn_query(rknn_context, rknn_query_cmd, void *answer, uint32_t size);
int rknn_set_core_mask(rknn_context, rknn_core_mask);
int rknn_set_batch_core_num(rknn_context, int count);
int rknn_set_input_shape(rknn_context, rknn_tensor_attr *);
int rknn_set_input_shapes(rknn_context, uint32_t count, rknn_tensor_attr[]);
int rknn_inputs_set(rknn_context, uint32_t count, rknn_input[]);
int rknn_run(rknn_context, rknn_run_extend *);
int rknn_wait(rknn_context, rknn_run_extend *);
int rknn_outputs_get(rknn_context, uint32_t count, rknn_output[], rknn_output_extend *);
int rknn_outputs_release(rknn_context, uint32_t count, rknn_output[]);

rknn_tensor_mem *rknn_create_mem(rknn_context, uint32_t size);
rknn_tensor_mem *rknn_create_mem2(rknn_context, uint64_t size, uint64_t flags);
rknn_tensor_mem *rknn_create_mem_from_fd(rknn_context, int32_t fd, void *address, uint32_t size, int32_t offset);
rknn_tensor_mem *rknn_create_mem_from_phys(rknn_context, uint64_t physical, void *address, uint32_t size);
int rknn_destroy_mem(rknn_context, rknn_tensor_mem *);
int rknn_set_io_mem(rknn_context, rknn_tensor_mem *, rknn_tensor_attr *);
int rknn_set_weight_mem(rknn_context, rknn_tensor_mem *);
int rknn_set_internal_mem(rknn_context, rknn_tensor_mem *);
int rknn_mem_sync(rknn_context, rknn_tensor_mem *, rknn_mem_sync_mode);

static inline const char *get_type_string(rknn_tensor_type type) {
    static const char *const names[] = {"FP32",   "FP16",  "INT8",   "UINT8", "INT16",
                                        "UINT16", "INT32", "UINT32", "INT64", "BOOL"};
    return (unsigned)type <= RKNN_TENSOR_BOOL ? names[type] : "?";
}

static inline const char *get_qnt_type_string(rknn_tensor_qnt_type type) {
    return type == RKNN_TENSOR_QNT_NONE ? "NONE" : type == RKNN_TENSOR_QNT_DFP ? "DFP" : "AFFINE";
}

static inline const char *get_format_string(rknn_tensor_format format) {
    static const char *const names[] = {"NCHW", "NHWC", "NC1HWC2", "UNDEFINED"};
    return (unsigned)format <= RKNN_TENSOR_UNDEFINED ? names[format] : "?";
}

#ifdef __cplusplus
}
#endif
#endif
