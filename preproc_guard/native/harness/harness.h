/* The library that a check loads into a C or C++ program, as it loads stand-ins into a script. */
#ifndef PREPROC_GUARD_HARNESS_H
#define PREPROC_GUARD_HARNESS_H
#include <stdint.h>

#include "events.h"
#include "interpose.h"

/* Set while this thread is in one of our functions, since one drawing call makes others. */
extern PRIVATE __thread int is_busy;
extern PRIVATE int has_read_a_camera;
/* Whether the program has been given designed outputs. */
PRIVATE int is_watching(void);
PRIVATE void stop(const char *when) __attribute__((noreturn));
PRIVATE int is_main_thread(void);
/* Writes that much of a picture as a .npy file in the job's folder, and reports it. */
PRIVATE void report_picture(const char *kind, const void *caller, const void *input_array);

/* OpenCV is met at its binary interface, so that any build of 3.4 or 4 will do, and none is needed here.
 * These are how cv::Mat and cv::_InputArray start, and how std::string and cv::String both do. */
typedef struct { int flags, dims, rows, cols; uint8_t *data; } Mat;
typedef struct { int flags; void *object; int width, height; } InputArray;
typedef struct { const char *text; } String;
enum { KIND_SHIFT = 16, KIND_MASK = 31, KIND_MAT = 1, KIND_VECTOR = 3, KIND_VECTORS = 4 };
#define KIND(array) ((array)->flags >> KIND_SHIFT & KIND_MASK)
typedef size_t Step(const InputArray *, int);
#define STEP_OF(array) NEXT(Step, "_ZNK2cv11_InputArray4stepEi")(array, -1)

#define STRING_4 "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define STRING_3 "RKNS_6StringE"
#define EXPORT_WITH_STRING(before, after, function) \
    EXPORT_AS(before STRING_4 after, function);     \
    EXPORT_AS(before STRING_3 after, function)
#endif
