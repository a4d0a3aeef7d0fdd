/* Stretches raw pixels to 64x48 with the nearest neighbour: stretch INPUT WIDTH HEIGHT OUTPUT */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc != 5) return 2;
    int width = atoi(argv[2]), height = atoi(argv[3]);
    unsigned char *pixels = malloc((size_t)width * height * 3);
    FILE *in = fopen(argv[1], "rb"), *out = fopen(argv[4], "wb");
    if (fread(pixels, 3, (size_t)width * height, in) == 0) return 1;
    for (int y = 0; y < 48; y++)
        for (int x = 0; x < 64; x++) fwrite(pixels + 3 * (y * height / 48 * width + x * width / 64), 3, 1, out);
    return fclose(out);
}
