/* Writing an output in the type and the layout that the program asked for. */
#include <string.h>

#include "description.h"

size_t width_of(rknn_tensor_type type) {
    static const uint8_t widths[] = {4, 2, 1, 1, 2, 2, 4, 4, 8, 1};
    return (unsigned)type < sizeof widths ? widths[type] : 1;
}

static uint16_t half_of(float value) {
    const float largest = 65504, to_half_exponent = 0x1p-112f;
    float size = value < 0 ? -value : value, moved = (size < largest ? size : largest) * to_half_exponent;
    uint32_t bits;
    memcpy(&bits, &moved, sizeof bits);
    return (uint16_t)((value < 0 ? 0x8000u : 0) | (bits + 0xfff + (bits >> 13 & 1)) >> 13);
}

static int32_t quantised(const Tensor *tensor, float value, float lowest, float highest) {
    float steps = value / tensor->scale + (float)tensor->zero_point;
    steps = steps > lowest ? steps < highest ? steps : highest : lowest;
    return (int32_t)(steps - lowest + 0.5f) + (int32_t)lowest;
}

static void put(const Tensor *tensor, rknn_tensor_type type, float value, uint8_t *to) {
    switch (type) {
    case RKNN_TENSOR_FLOAT32: memcpy(to, &value, 4); break;
    case RKNN_TENSOR_FLOAT16: memcpy(to, &(uint16_t){half_of(value)}, 2); break;
    case RKNN_TENSOR_INT8: *to = (uint8_t)quantised(tensor, value, -128, 127); break;
    case RKNN_TENSOR_INT16: memcpy(to, &(int16_t){(int16_t)quantised(tensor, value, -32768, 32767)}, 2); break;
    case RKNN_TENSOR_UINT8: *to = (uint8_t)quantised(tensor, value, 0, 255); break;
    default: memcpy(to, &(int64_t){(int64_t)value}, width_of(type));
    }
}

void write_output(const Description *model, const Tensor *tensor, rknn_tensor_type type, rknn_tensor_format format,
                  int is_designed, void *to, size_t room) {
    if (!is_designed) { /* The lowest value, which is below any threshold, whether it is a score or a logit. */
        memset(to, type == RKNN_TENSOR_INT8 ? 0x80 : 0, room);
        return;
    }
    if (tensor->type != AS_ASKED) type = (rknn_tensor_type)tensor->type;
    if (tensor->format != AS_ASKED) format = (rknn_tensor_format)tensor->format;
    const Tensor *end = model->tensors + model->shape_count * (model->input_count + model->output_count);
    const float *value = (const float *)end + tensor->first_value;
    const rknn_tensor_attr *native = &tensor->views[NATIVE];
    /* Planes, pixels and NC1HWC2 are all groups of channels: of 1, of all, and of C2. */
    size_t width = width_of(type), group = format == RKNN_TENSOR_NHWC ? tensor->channels : 1;
    size_t groups = tensor->channels / group;
    if (format == RKNN_TENSOR_NC1HWC2 && native->fmt == RKNN_TENSOR_NC1HWC2) groups = native->dims[1], group = native->dims[4];
    for (size_t image = 0; image < tensor->batch; image++)
        for (size_t channel = 0; channel < tensor->channels; channel++) {
            size_t at = ((image * groups + channel / group) * tensor->places * group + channel % group) * width;
            for (size_t place = 0; place < tensor->places; place++, at += group * width, value++)
                if (at + width <= room) put(tensor, type, *value, (uint8_t *)to + at);
        }
}
