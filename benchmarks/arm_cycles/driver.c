// Prepares one frame, and then runs CALL between two marks. It includes the source to reach its loops.
#include "preprocess.c"

__attribute__((noipa)) static void mark(void) { __asm__ volatile(""); }

// Opaque to its caller, so that the loops are not specialised for this frame.
__attribute__((noipa)) static void measured(
    preprocess_context *c, uint8_t *const *out, const uint8_t *const *in, int count) {
    CALL;
}

int main(void) {
    static uint8_t pixels[SOURCE_HEIGHT][SOURCE_WIDTH * 3 + 32], rows[4][WIDTH * 3 + 32];
    static preprocess_value output[HEIGHT * WIDTH * 3];
    // Mid-grey in RGB and in YUV, so that plain C takes the branches of a value that is not clipped.
    memset(pixels, 128, sizeof pixels);
    const uint8_t *in[SOURCE_HEIGHT];
    for (int y = 0; y < SOURCE_HEIGHT; y++) in[y] = pixels[y];
    uint8_t *const out[4] = {rows[0], rows[1], rows[2], rows[3]};
    preprocess_image image = {pixels[0], SOURCE_WIDTH, SOURCE_HEIGHT, sizeof pixels[0], PREPROCESS_BGR};
#ifdef PREPROCESS_CAMERA_BYTES
    image = preprocess_camera_frame(pixels);
#endif
    preprocess_context *context = preprocess_create();
    if (preprocess_run(context, &image, output, sizeof output, 0) != PREPROCESS_OK) return 1;
    mark();
    measured(context, out, in, WIDTH);
    mark();
    return 0;
}
