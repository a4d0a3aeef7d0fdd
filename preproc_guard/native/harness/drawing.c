/* Watching what the program draws and saves with OpenCV, once it has been given designed outputs. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "harness.h"

/* As for scripts, in `worker/inside/drawing.py`, but counting the same shapes again in each frame. */
enum { MOST_SHAPES = 5000, MOST_CANVASES = 8, NPY_HEADER = 128 };
typedef uintptr_t Word;
typedef struct { int x, y; } Point;
typedef struct { const char *begin, *end, *capacity; } Vector;

static int channels_of(const Mat *mat) { return (mat->flags >> 3 & 511) + 1; }

static const Mat *picture_in(const InputArray *array) {
    const Mat *mat = KIND(array) == KIND_MAT ? array->object : NULL;
    return mat && mat->data && mat->dims == 2 && (mat->flags & 7) == 0 && mat->rows > 1 && mat->cols > 1 ? mat : NULL;
}

static const char *shape_of(char text[48], const Mat *mat) {
    snprintf(text, 48, channels_of(mat) > 1 ? "%d,%d,%d" : "%d,%d", mat->rows, mat->cols, channels_of(mat));
    return text;
}

/* A later picture from the same call takes the earlier one's place, since a pool shows results late. */
void report_picture(const char *kind, const void *caller, const void *input_array) {
    const Mat *mat = is_watching() ? picture_in(input_array) : NULL;
    if (!mat) return;
    char shape[48], path[PATH_MAX], draft[PATH_MAX + 32], header[NPY_HEADER];
    Quoted quoted;
    snprintf(path, sizeof path, "%s/written-%s-%p-%s.npy", job_folder(), kind, caller, shape_of(shape, mat));
    snprintf(draft, sizeof draft, "%s-%p", path, (void *)&is_busy);
    FILE *file = fopen(draft, "wb");
    if (!file) return;
    snprintf(header, sizeof header, "{'descr': '|u1', 'fortran_order': False, 'shape': (%s)}", shape);
    fprintf(file, "\x93NUMPY\1%c%c%c%-*s\n", 0, NPY_HEADER - 10, 0, NPY_HEADER - 11, header);
    for (size_t row = 0, step = STEP_OF(input_array); row < (size_t)mat->rows; row++)
        fwrite(mat->data + row * step, (size_t)channels_of(mat), (size_t)mat->cols, file);
    if (fclose(file) == 0 && rename(draft, path) == 0) report(kind, caller, ",\"array\":%s", quote(&quoted, path));
}

static int is_new_canvas(const Mat *mat) {
    static uint32_t seen[MOST_CANVASES];
    uint32_t key = ((uint32_t)mat->rows << 16 | (uint32_t)mat->cols) * 2 + (channels_of(mat) > 1);
    for (uint32_t *slot = seen; slot < seen + MOST_CANVASES; slot++) {
        uint32_t held = 0;
        if (__atomic_compare_exchange_n(slot, &held, key, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) return 1;
        if (held == key) break;
    }
    return 0;
}

static void note_shape(const void *caller, const InputArray *canvas, const char *form, const Point *points, size_t count,
                       int is_filled) {
    static int shapes;
    const Mat *mat = picture_in(canvas);
    if (!mat || !count) return;
    if (is_new_canvas(mat)) report_picture("canvas", caller, canvas);
    Point bounds[] = {*points, *points};
    for (const Point *p = points; p < points + count; p++) {
        bounds[0] = (Point){p->x < bounds[0].x ? p->x : bounds[0].x, p->y < bounds[0].y ? p->y : bounds[0].y};
        bounds[1] = (Point){p->x > bounds[1].x ? p->x : bounds[1].x, p->y > bounds[1].y ? p->y : bounds[1].y};
    }
    if (count > 4) points = bounds, count = 2;
    char shape[48], list[128] = "";
    for (size_t i = 0; i < count; i++) sprintf(list + strlen(list), "%s[%d,%d]", i ? "," : "", points[i].x, points[i].y);
    report("shape", caller, ",\"canvas\":[%s],\"form\":\"%s\",\"points\":[%s],\"is_filled\":%s", shape_of(shape, mat), form,
           list, is_filled ? "true" : "false");
    if (__atomic_add_fetch(&shapes, 1, __ATOMIC_RELAXED) > MOST_SHAPES) stop("after drawing 5000 shapes");
}

/* Points and rectangles are passed by value from OpenCV 4.5.4 or so, and before that as the address of a copy
 * on the stack, under the same name. No coordinate is as large as such an address. */
static const Word *take(const Word *words, void *value, size_t bytes) {
    const Word near = 1 << 20;
    int is_address = *words - (Word)__builtin_frame_address(0) < near;
    memcpy(value, is_address ? (const void *)*words : words, bytes);
    return words + (is_address ? 1 : bytes / sizeof *words);
}

#define CANVAS ((const InputArray *)words[0])

static void rectangle_by_corners(const void *caller, const Word *words) {
    Point corners[2];
    const Word *rest = take(take(words + 1, corners, sizeof(Point)), corners + 1, sizeof(Point));
    note_shape(caller, CANVAS, "rectangle", corners, 2, (int)rest[1] < 0);
}

static void rectangle_by_size(const void *caller, const Word *words) {
    Point corners[2];
    const Word *rest = take(words + 1, corners, sizeof corners);
    corners[1] = (Point){(int)((unsigned)corners[0].x + (unsigned)corners[1].x), (int)((unsigned)corners[0].y + (unsigned)corners[1].y)};
    note_shape(caller, CANVAS, "rectangle", corners, 2, (int)rest[1] < 0);
}

static void rectangle_on_mat(const void *caller, const Word *words) {
    InputArray canvas = {KIND_MAT << KIND_SHIFT, (void *)words[0], 0, 0};
    rectangle_by_size(caller, (Word[]){(Word)&canvas, words[1], words[2], words[3]});
}

static void line(const void *caller, const Word *words) {
    Point ends[2];
    take(take(words + 1, ends, sizeof(Point)), ends + 1, sizeof(Point));
    note_shape(caller, CANVAS, "line", ends, 2, 0);
}

static void point(const void *caller, const Word *words) {
    Point centre;
    take(words + 1, &centre, sizeof centre);
    note_shape(caller, CANVAS, "point", &centre, 1, 0);
}

static void polygons(const void *caller, const Word *words) {
    const int two_ints = 12; /* CV_32SC2 */
    const InputArray *given = (const InputArray *)words[1];
    const Vector *first = given->object, *end = first + 1;
    if ((given->flags & 0xfff) != two_ints || (KIND(given) != KIND_VECTOR && KIND(given) != KIND_VECTORS)) return;
    if (KIND(given) == KIND_VECTORS) end = (const Vector *)first->end, first = (const Vector *)first->begin;
    for (const Vector *each = first; each < end; each++)
        note_shape(caller, CANVAS, "polygon", (const Point *)each->begin, (size_t)(each->end - each->begin) / sizeof(Point), 0);
}

static void raw_polygons(const void *caller, const Word *words) {
    for (int i = 0; i < (int)words[3]; i++)
        note_shape(caller, CANVAS, "polygon", ((const Point **)words[1])[i], (size_t)((const int *)words[2])[i], 0);
}

static void label(const void *caller, const Word *words) {
    Quoted quoted;
    const char *text = ((const String *)words[1])->text;
    report("label", caller, ",\"text\":%s", quote(&quoted, text ? text : ""));
}

static void picture(const void *caller, const Word *words) { report_picture("picture", caller, (const void *)words[1]); }

/* Arguments are passed on as the words and the one double that they arrive as, whatever their types. */
#define WORDS(type) type a, type b, type c, type d, type e, type f, type g, type h, type i, type j, type k, type l
typedef Word Drawing(WORDS(Word), double number);

static void release(int *was_busy) { is_busy = *was_busy; }

#define WATCH_AS(function, symbol, note)                                   \
    static Word function(WORDS(Word), double number) {                     \
        int was_busy __attribute__((cleanup(release))) = is_busy;          \
        is_busy = 1;                                                       \
        if (!was_busy && is_watching()) note(CALLER, (Word[]){WORDS()});   \
        return NEXT(Drawing, symbol)(WORDS(), number);                     \
    }                                                                      \
    EXPORT_AS(symbol, function)
#define WATCH_NUMBERED(number, symbol, note) WATCH_AS(NUMBERED(watching_, number), symbol, note)
#define WATCH(symbol, note) WATCH_NUMBERED(__COUNTER__, "_ZN2cv" symbol, note)

#define ON_CANVAS "ERKNS_17_InputOutputArrayE"
#define POINT "NS_6Point_IiEE"
#define COLOR "RKNS_7Scalar_IdEE"
#define ARRAY "RKNS_11_InputArrayE"
WATCH("9rectangle" ON_CANVAS POINT "S4_" COLOR "iii", rectangle_by_corners);
WATCH("9rectangle" ON_CANVAS "NS_5Rect_IiEE" COLOR "iii", rectangle_by_size);
WATCH("9rectangleERNS_3MatENS_5Rect_IiEE" COLOR "iii", rectangle_on_mat);
WATCH("4line" ON_CANVAS POINT "S4_" COLOR "iii", line);
WATCH("6circle" ON_CANVAS POINT "i" COLOR "iii", point);
WATCH("10drawMarker" ON_CANVAS POINT COLOR "iiii", point);
WATCH("9polylines" ON_CANVAS ARRAY "b" COLOR "iii", polygons);
WATCH("9polylines" ON_CANVAS "PKPK" POINT "PKiib" COLOR "iii", raw_polygons);
WATCH("8fillPoly" ON_CANVAS ARRAY COLOR "ii" POINT, polygons);
WATCH("12drawContours" ON_CANVAS ARRAY "i" COLOR "iiS5_i" POINT, polygons);
WATCH("7putText" ON_CANVAS STRING_4 POINT "idNS_7Scalar_IdEEiib", label);
WATCH("7putText" ON_CANVAS STRING_3 POINT "idNS_7Scalar_IdEEiib", label);
WATCH("7imwriteE" STRING_4 ARRAY "RKSt6vectorIiSaIiEE", picture);
WATCH("7imwriteE" STRING_3 ARRAY "RKSt6vectorIiSaIiEE", picture);
WATCH("8imencodeE" STRING_4 ARRAY "RSt6vectorIhSaIhEERKSB_IiSaIiEE", picture);
WATCH("8imencodeE" STRING_3 ARRAY "RSt6vectorIhSaIhEERKS6_IiSaIiEE", picture);
