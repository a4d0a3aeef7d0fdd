#include "events.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const char *job_folder(void) { return getenv("PREPROC_GUARD_FOLDER"); }

int job_number(const char *name) {
    int number = 0;
    for (const char *digit = getenv(name); digit && *digit >= '0' && *digit <= '9'; digit++)
        number = 10 * number + *digit - '0';
    return number;
}

void own_folder(char path[PATH_MAX]) {
    Dl_info info;
    if (!dladdr((void *)own_folder, &info) || !realpath(info.dli_fname, path)) strcpy(path, "./");
    *strrchr(path, '/') = 0;
}

void sleep_microseconds(long count) {
    struct timespec time = {count / 1000000, count % 1000000 * 1000};
    nanosleep(&time, NULL);
}

const char *quote(Quoted *room, const char *text) {
    char *out = room->json;
    *out++ = '"';
    for (size_t i = 0; i < LONGEST_TEXT && text[i]; i++) {
        unsigned char c = (unsigned char)text[i];
        if (c > 127) /* As Python holds the bytes of a file's name. */
            out += sprintf(out, "\\udc%02x", c);
        else if (c < ' ' || c == '"' || c == '\\')
            out += sprintf(out, "\\u%04x", c);
        else
            *out++ = (char)c;
    }
    strcpy(out, "\"");
    return room->json;
}

typedef struct {
    size_t address;
    const char *file;
} Place;

static int find_place(struct dl_phdr_info *loaded, size_t size, void *found) {
    Place *place = found;
    (void)size;
    for (int i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && place->address - loaded->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            *place = (Place){place->address - loaded->dlpi_addr, loaded->dlpi_name};
            return 1;
        }
    }
    return 0;
}

void report(const char *kind, const void *caller, const char *fields, ...) {
    const char *launch = getenv("PREPROC_GUARD_LAUNCH");
    if (!launch) return;
    int error = errno;
    char path[PATH_MAX] = "", *line = NULL, *rest = NULL;
    Quoted file;
    /* Two bytes back lies the call itself, also where the lowest bit marks Thumb code. */
    Place place = {(size_t)caller - 2, NULL};
    if (caller) dl_iterate_phdr(find_place, &place);
    if (place.file && !realpath(*place.file ? place.file : "/proc/self/exe", path)) *path = 0;
    va_list values;
    va_start(values, fields);
    int length = vasprintf(&rest, fields, values);
    va_end(values);
    if (length < 0) return;
    length = asprintf(&line, "\n{\"kind\":\"%s\",\"caller\":[%s,%zu]%s}\n", kind, quote(&file, path), place.address, rest);
    snprintf(path, sizeof path, "%s/events", launch);
    int events = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    /* One write, so that threads never mix their lines. If it fails, the check has gone. */
    if (length < 0 || write(events, line, (size_t)length) != length) _exit(1);
    close(events);
    free(line);
    free(rest);
    errno = error;
}

void await_file(char path[PATH_MAX], const char *name) {
    snprintf(path, PATH_MAX, "%s/%s", job_folder(), name);
    if (access(path, F_OK) != 0) report("wants", NULL, ",\"name\":\"%s\"", name);
    while (access(path, F_OK) != 0) sleep_microseconds(300);
}

void *read_whole(int file, size_t *length) {
    off_t size = lseek(file, 0, SEEK_END);
    char *bytes = size < 0 ? NULL : calloc((size_t)size + 1, 1);
    *length = 0;
    for (ssize_t count = 1; bytes && count > 0 && *length < (size_t)size; *length += count > 0 ? (size_t)count : 0)
        count = pread(file, bytes + *length, (size_t)size - *length, (off_t)*length);
    return bytes;
}

void *read_path(const char *path, size_t *length) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    void *bytes = read_whole(file, length);
    if (file >= 0) close(file);
    return bytes;
}

void refuse(const char *function, const void *caller, const char *rule, const char *why, ...) {
    char text[LONGEST_TEXT];
    Quoted room;
    va_list values;
    va_start(values, why);
    vsnprintf(text, sizeof text, why, values);
    va_end(values);
    fprintf(stderr, "E preproc-guard mock: %s: %s\n", function, text);
    report("refused", caller, ",\"function\":\"%s\",\"rule\":\"%s\",\"why\":%s", function, rule, quote(&room, text));
}
