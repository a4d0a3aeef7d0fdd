/* Standing in for another library's functions. */
#ifndef PREPROC_GUARD_INTERPOSE_H
#define PREPROC_GUARD_INTERPOSE_H
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>

#define JOINED(a, b) a##b
#define NUMBERED(a, b) JOINED(a, b)
/* Exports a function of this file under a symbol, such as a mangled C++ name. */
#define EXPORT_AS(symbol, function) \
    extern __typeof__(function) NUMBERED(exported_, __COUNTER__) __asm__(symbol) __attribute__((alias(#function)))

/* The function that this library hides. */
#define NEXT(type, symbol)                                             \
    __extension__({                                                    \
        static void *cache;                                            \
        void *found = __atomic_load_n(&cache, __ATOMIC_RELAXED);       \
        if (!found) found = dlsym(RTLD_NEXT, symbol);                  \
        __atomic_store_n(&cache, found, __ATOMIC_RELAXED);             \
        (type *)found;                                                 \
    })

typedef int Open(const char *path, int flags, ...);
typedef int Access(const char *path, int mode);

/* Every name of `open` leads to `handler(path, flags, mode)`. */
#define STAND_IN_FOR_OPEN(handler)                                                           \
    static int any_open(const char *path, int flags, ...) {                                  \
        va_list rest;                                                                        \
        va_start(rest, flags);                                                               \
        int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0; \
        va_end(rest);                                                                        \
        return handler(path, flags, mode);                                                   \
    }                                                                                        \
    EXPORT_AS("open", any_open);                                                             \
    EXPORT_AS("open64", any_open);                                                           \
    EXPORT_AS("__open_2", any_open);                                                         \
    EXPORT_AS("__open64_2", any_open)
#endif
