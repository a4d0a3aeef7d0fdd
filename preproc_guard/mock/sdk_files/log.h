/* A mock of Android's log, which code that is shared with an app includes. It goes to stderr. */
#ifndef PREPROC_GUARD_ANDROID_LOG_H
#define PREPROC_GUARD_ANDROID_LOG_H
#include <stdio.h>

enum { ANDROID_LOG_VERBOSE = 2, ANDROID_LOG_DEBUG, ANDROID_LOG_INFO, ANDROID_LOG_WARN, ANDROID_LOG_ERROR, ANDROID_LOG_FATAL };
#define __android_log_print(priority, tag, ...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr))
#define __android_log_write(priority, tag, text) __android_log_print(priority, tag, "%s", text)
#endif
