/* What the mock runtime knows of a model. `preproc_guard/mock/description.py` writes these bytes. */
#ifndef PREPROC_GUARD_DESCRIPTION_H
#define PREPROC_GUARD_DESCRIPTION_H
#include "events.h"
#include "rknn_api.h"

enum { PLAIN, NATIVE, NATIVE_NHWC, VIEWS };
enum { AS_ASKED = -1 };

typedef struct {
    rknn_tensor_attr views[VIEWS];
    uint32_t batch, channels, places; /* Of the values, which are planes. */
    /* How an output is written. These depart from the views only to find out how a program reads it. */
    float scale;
    int32_t zero_point, type, format;
    uint32_t first_value;
} Tensor;

typedef struct {
    uint32_t input_count, output_count, shape_count;
    uint32_t is_zero_copy_only, has_several_cores, has_values;
    char chip[32];
    rknn_custom_string custom;
    Tensor tensors[]; /* For each shape, the inputs and then the outputs. The designed values follow. */
} Description;

/* Never freed. Null if the model cannot be read. `path` counts where `bytes` is null. */
PRIVATE const Description *describe_model(const char *id, const void *bytes, size_t length, const char *path);
PRIVATE size_t width_of(rknn_tensor_type type);
/* As much as fits. Without `is_designed`, the outputs of a model that sees nothing. */
PRIVATE void write_output(const Description *model, const Tensor *tensor, rknn_tensor_type type,
                          rknn_tensor_format format, int is_designed, void *to, size_t room);
/* The outputs are made up, and nobody reads them. Memory that does not fit them is reported, and accepted. */
#define FORGIVES_OUTPUTS job_number("PREPROC_GUARD_FORGIVES_OUTPUTS")
PRIVATE void release_memory(rknn_tensor_mem *memory);
PRIVATE int shared_memory(size_t bytes);
#endif
