/* Enough for a program that multiplies its results on the NPU to be built. The mock runtime refuses each call. */
#ifndef PREPROC_GUARD_RKNN_MATMUL_API_H
#define PREPROC_GUARD_RKNN_MATMUL_API_H
#include "rknn_api.h"

#ifdef __cplusplus
extern "C" {
#endif
typedef rknn_context rknn_matmul_ctx;
typedef enum {
    RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT32 = 1, RKNN_INT8_MM_INT8_TO_INT32, RKNN_INT8_MM_INT8_TO_INT8,
    RKNN_FLOAT16_MM_FLOAT16_TO_FLOAT16
} rknn_matmul_type;
typedef struct { int32_t M, K, N; rknn_matmul_type type; int16_t B_layout, B_quant_type, AC_layout, AC_quant_type; } rknn_matmul_info;
typedef struct { char name[RKNN_MAX_NAME_LEN]; uint32_t n_dims, dims[RKNN_MAX_DIMS], size; rknn_tensor_type type; } rknn_matmul_tensor_attr;
typedef struct { rknn_matmul_tensor_attr A, B, C; } rknn_matmul_io_attr;

int rknn_matmul_create(rknn_matmul_ctx *, rknn_matmul_info *, rknn_matmul_io_attr *);
int rknn_matmul_set_io_mem(rknn_matmul_ctx, rknn_tensor_mem *, rknn_matmul_tensor_attr *);
int rknn_matmul_set_core_mask(rknn_matmul_ctx, rknn_core_mask);
int rknn_matmul_run(rknn_matmul_ctx);
int rknn_matmul_destroy(rknn_matmul_ctx);
#ifdef __cplusplus
}
#endif
#endif
