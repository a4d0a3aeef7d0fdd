/* deployment IMAGE.ppm OUTPUT OPTIONS...: a deployment in plain C, with a switch for each fault. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH, HEIGHT, FIT, SHORTER, UPSCALE, CENTRED, TRUNCATES, FLOORS, RESIZER, TURN, FLOATS, PLANES,
       ALIGNMENT, WRITER_PADS, PADS_ZEROS, ORDER, PAD = ORDER + 3, MEAN = PAD + 3, STD = MEAN + 3, OPTIONS = STD + 3 };
enum { STRETCH, LETTERBOX, CROP, LINE };
enum { HALF_PIXEL, ASYMMETRIC, NEAREST };

static double option[OPTIONS];
static uint8_t *source;
static int w, h;

static double pixel(int x, int y, int channel) {
    x = fmin(x, w - 1), y = fmin(y, h - 1);
    if (option[TURN] == 1) x = w - 1 - x;
    if (option[TURN] == 2) y = h - 1 - y;
    return source[(y * w + x) * 3 + (int)option[ORDER + channel]];
}

static double sample(int x, int y, int channel, double across, double down) {
    double half = option[RESIZER] == HALF_PIXEL ? 0.5 : 0;
    double u = fmax((x + half) * across - half, 0), v = fmax((y + half) * down - half, 0);
    int left = u, top = v;
    if (option[RESIZER] == NEAREST) return pixel(left, top, channel);
    u -= left, v -= top;
    return round((pixel(left, top, channel) * (1 - u) + pixel(left + 1, top, channel) * u) * (1 - v) +
                 (pixel(left, top + 1, channel) * (1 - u) + pixel(left + 1, top + 1, channel) * u) * v);
}

static void resized_size(int *across, int *down) {
    double width = option[WIDTH], height = option[HEIGHT], ratio = fmax(width / w, height / h);
    if (option[FIT] == LETTERBOX) ratio = fmin(fmin(width / w, height / h), option[UPSCALE] ? INFINITY : 1);
    int truncates = option[FIT] == LETTERBOX && option[TRUNCATES];
    *across = truncates ? w * ratio : rint(w * ratio), *down = truncates ? h * ratio : rint(h * ratio);
    if (option[FIT] == STRETCH) *across = width, *down = height;
    if (option[FIT] == LINE) *across = fmin(width, ceil(height * w / h)), *down = height;
    if (option[FIT] == CROP && option[SHORTER])
        *across = option[SHORTER] * w / fmin(w, h), *down = option[SHORTER] * h / fmin(w, h);
    *across = fmax(*across, 1), *down = fmax(*down, 1);
}

static int offset(int spare) {
    int half = option[FLOORS] ? abs(spare) / 2 : rint(abs(spare) / 2.0);
    return !option[CENTRED] ? 0 : spare > 0 ? half : -half;
}

int main(int argc, char **argv) {
    FILE *file = argc == 3 + OPTIONS ? fopen(argv[1], "rb") : NULL;
    if (!file || fscanf(file, "P6 %d %d 255", &w, &h) != 2 || fgetc(file) == EOF) return 1;
    source = malloc(w * h * 3);
    if (fread(source, 3, w * h, file) != (size_t)(w * h)) return 1;
    for (int i = 0; i < OPTIONS; i++) option[i] = atof(argv[3 + i]);

    int width = option[WIDTH], height = option[HEIGHT], across, down, count = width * height * 3;
    resized_size(&across, &down);
    int left = offset(width - across), top = offset(height - down);
    int aligned = ceil(width / option[ALIGNMENT]) * option[ALIGNMENT];
    int written = option[WRITER_PADS] ? aligned : width, read = option[WRITER_PADS] ? width : aligned;
    float *memory = calloc(aligned * height * 3, sizeof *memory), *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++) {
        int c = i % 3, x = i / 3 % width - left, y = i / 3 / width - top;
        int is_pad = x < 0 || x >= across || y < 0 || y >= down;
        double level = is_pad ? option[PAD + c] : sample(x, y, c, 1 / ((double)across / w), 1 / ((double)down / h));
        memory[((y + top) * written + x + left) * 3 + c] =
            is_pad && option[PADS_ZEROS] ? 0 : (level - option[MEAN + c]) / option[STD + c];
    }
    uint8_t *bytes = malloc(count);
    for (int i = 0; i < count; i++) {
        int to = option[PLANES] ? i % 3 * width * height + i / 3 : i;
        values[to] = memory[i / 3 / width * read * 3 + i % (3 * width)];
        if (!option[FLOATS]) bytes[to] = values[to];
    }
    file = fopen(argv[2], "wb");
    return !file || !(option[FLOATS] ? fwrite(values, 4, count, file) : fwrite(bytes, 1, count, file)) || fclose(file);
}
