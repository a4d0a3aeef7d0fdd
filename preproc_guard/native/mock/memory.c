/* Memory for zero-copy input and output, and the dma heaps that programs allocate it from. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "description.h"
#include "interpose.h"

enum { OWNED = 1, FROM_FD, FROM_PHYSICAL, CLOSE_ON_EXEC = 1 };
/* From Linux's dma-heap.h and dma-buf.h. */
#define HEAP_ALLOCATE 0xC0184800u
#define BUFFER_SYNC 0x40086200u
typedef struct {
    uint64_t length;
    uint32_t fd, fd_flags;
    uint64_t heap_flags;
} HeapAllocation;

int shared_memory(size_t bytes) {
    int file = (int)syscall(SYS_memfd_create, "preproc-guard", CLOSE_ON_EXEC);
    if (file >= 0 && ftruncate(file, (off_t)bytes) != 0) return close(file), -1;
    return file;
}

static rknn_tensor_mem *new_memory(rknn_tensor_mem fields) {
    rknn_tensor_mem *memory = malloc(sizeof *memory);
    if (memory) *memory = fields;
    return memory;
}

rknn_tensor_mem *rknn_create_mem2(rknn_context context, uint64_t size, uint64_t flags) {
    (void)context, (void)flags;
    if (!size && FORGIVES_OUTPUTS) size = 1;
    int file = size && size <= UINT32_MAX ? shared_memory((size_t)size) : -1;
    void *address = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (address == MAP_FAILED) {
        if (file >= 0) close(file);
        refuse("rknn_create_mem", CALLER, "model", "%llu bytes cannot be allocated", (unsigned long long)size);
        return NULL;
    }
    /* The mock RGA takes a physical address for a virtual one. */
    return new_memory((rknn_tensor_mem){address, (uintptr_t)address, file, 0, (uint32_t)size, OWNED, address});
}

rknn_tensor_mem *rknn_create_mem(rknn_context context, uint32_t size) { return rknn_create_mem2(context, size, 0); }

rknn_tensor_mem *rknn_create_mem_from_fd(rknn_context context, int32_t fd, void *address, uint32_t size,
                                         int32_t offset) {
    (void)context;
    return new_memory((rknn_tensor_mem){address, 0, fd, offset, size, FROM_FD, NULL});
}

rknn_tensor_mem *rknn_create_mem_from_phys(rknn_context context, uint64_t physical, void *address, uint32_t size) {
    (void)context;
    return new_memory((rknn_tensor_mem){address, physical, -1, 0, size, FROM_PHYSICAL, NULL});
}

void release_memory(rknn_tensor_mem *memory) {
    if (memory->flags == OWNED) {
        munmap(memory->priv_data, memory->size);
        close(memory->fd);
    }
    if (memory->flags >= OWNED && memory->flags <= FROM_PHYSICAL) free(memory);
}

static int is_heap(const char *path) {
    return path && (strncmp(path, "/dev/dma_heap", 13) == 0 || strncmp(path, "/dev/rk_dma_heap", 16) == 0);
}

static int open_device(const char *path, int flags, int mode) {
    /* Only a copy of the real library, linked into the program, asks for these. */
    if (path && (strcmp(path, "/dev/rga") == 0 || strcmp(path, "/dev/rknpu") == 0)) {
        report("device", NULL, ",\"name\":\"%s\"", path + strlen("/dev/"));
        return errno = ENOENT, -1;
    }
    return NEXT(Open, "open64")(is_heap(path) ? "/dev/null" : path, flags, mode);
}
STAND_IN_FOR_OPEN(open_device);

static int access_device(const char *path, int mode) { return is_heap(path) ? 0 : NEXT(Access, "access")(path, mode); }
EXPORT_AS("access", access_device);

typedef int Control(int file, unsigned long request, ...);

static int control(int file, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if ((uint32_t)request == BUFFER_SYNC) return 0;
    if ((uint32_t)request != HEAP_ALLOCATE) return NEXT(Control, "ioctl")(file, request, argument);
    HeapAllocation *allocation = argument;
    size_t page = (size_t)getpagesize();
    int memory = shared_memory(((size_t)allocation->length + page - 1) / page * page);
    allocation->fd = (uint32_t)memory;
    return memory < 0 ? -1 : 0;
}
EXPORT_AS("ioctl", control);
EXPORT_AS("__ioctl_time64", control);
