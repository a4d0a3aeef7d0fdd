/* How the mocks and the harness talk to the check that runs them. Outside a check, nothing is sent. */
#ifndef PREPROC_GUARD_EVENTS_H
#define PREPROC_GUARD_EVENTS_H
#include <limits.h>
#include <stddef.h>

#define PRIVATE __attribute__((visibility("hidden")))
#define CALLER __builtin_extract_return_addr(__builtin_return_address(0))

enum { LONGEST_TEXT = 1024 };
typedef struct { char json[6 * LONGEST_TEXT + 3]; } Quoted;

/* The harness has these, and a mock that runs without it sees null. */
void preproc_guard_note_answer(void) __attribute__((weak));
const char *preproc_guard_model_path(size_t bytes) __attribute__((weak));

/* Where the check puts what it supplies. Null outside a check. */
PRIVATE const char *job_folder(void);
PRIVATE int job_number(const char *name);
/* The folder of this library, with no slash at its end. */
PRIVATE void own_folder(char path[PATH_MAX]);
PRIVATE const char *quote(Quoted *room, const char *text);
/* `fields` are the rest of a JSON object, each after a comma. `caller` is a return address, or null. */
PRIVATE void report(const char *kind, const void *caller, const char *fields, ...)
    __attribute__((format(printf, 3, 4)));
/* Waits until the check has written the file of that name. */
PRIVATE void await_file(char path[PATH_MAX], const char *name);
/* For the caller to free. Null if it cannot be read. */
PRIVATE void *read_whole(int file, size_t *length);
PRIVATE void *read_path(const char *path, size_t *length);
/* Logs why a call fails, as the real library would, and tells the check. `rule` names the kind of reason. */
PRIVATE void refuse(const char *function, const void *caller, const char *rule, const char *why, ...)
    __attribute__((format(printf, 4, 5)));
PRIVATE void sleep_microseconds(long count);
#endif
