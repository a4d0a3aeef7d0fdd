/* One job of the mock RGA, once its buffers have been found and checked. */
#ifndef PREPROC_GUARD_RGA_H
#define PREPROC_GUARD_RGA_H
#include "events.h"
#include "im2d.h"

typedef enum { PACKED_RGB, LUMA, SEMI_PLANAR, PLANAR, PACKED_YUV } Packing;

typedef struct {
    int code;
    Packing packing;
    int pixel_bytes; /* In the first plane. */
    int order[3];    /* Where R, G and B lie in a pixel, or Y, U and V in a pair. For planes: 0, then U's and V's turn. */
    int chroma_rows; /* Rows that share their chroma. */
} Format;

typedef struct {
    uint8_t *bytes;
    const Format *format;
    int wstride, hstride;
    im_rect rect;
} Surface;

typedef struct { int is_bt709, is_full_range; } Matrix;

/* Null for one that the mock lacks. */
PRIVATE const Format *find_format(int code);
PRIVATE size_t bytes_of(const Format *format, int wstride, int hstride);
/* `usage` says how to rotate and mirror. Both return 0 if memory runs out. */
PRIVATE int blit(const Surface *from, const Surface *to, int usage, Matrix matrix);
PRIVATE int fill(const Surface *to, uint32_t color, Matrix matrix);

typedef struct {
    const char *function;
    const void *caller;
    rga_buffer_t from, to;
    im_rect from_rect, to_rect;
    int usage;
    uint32_t color;
    int only_checks;
} Job;

PRIVATE IM_STATUS run_job(Job job);
PRIVATE rga_buffer_handle_t import_buffer(int fd, void *address, size_t bytes);
PRIVATE const char *last_refusal(void);
#endif
