/* Starting and ending a run. The program is forked before `main` for each image, so that loading its
 * libraries, which takes longer than all the rest, is paid once. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

/* A tracker shows an object from its third frame. A pool of threads takes in several before it shows one. */
enum { MOST_FRAMES = 4, MOST_FRAMES_IN_A_POOL = 16 };
/* A program that has used no processor for this long is waiting for its next request. One that times its
 * model on one picture gets as long to finish. */
enum { IDLE_MICROSECONDS = 500000, IDLE_SHARE = 200 };

extern char __libc_single_threaded __attribute__((weak));
void preproc_guard_capture_configure(void) __attribute__((weak));
int preproc_guard_has_loaded_a_model(void) __attribute__((weak));

__thread int is_busy;
int has_read_a_camera;
static int answers;

static long microseconds(clockid_t clock) {
    struct timespec time = {0, 0};
    clock_gettime(clock, &time);
    return (long)(time.tv_sec % 2000) * 1000000 + time.tv_nsec / 1000;
}

int is_watching(void) { return __atomic_load_n(&answers, __ATOMIC_RELAXED) > 0; }
int is_main_thread(void) { return syscall(SYS_gettid) == getpid(); }

void stop(const char *when) {
    report("stopped", NULL, ",\"when\":\"%s\"", when);
    _exit(0);
}

static void *stop_when_idle(void *unused) {
    for (;;) {
        long before = microseconds(CLOCK_PROCESS_CPUTIME_ID);
        sleep_microseconds(IDLE_MICROSECONDS);
        if (microseconds(CLOCK_PROCESS_CPUTIME_ID) - before < IDLE_MICROSECONDS / IDLE_SHARE) stop("once it was idle");
    }
    return unused;
}

void preproc_guard_note_answer(void) {
    static long first;
    int earlier = __atomic_fetch_add(&answers, 1, __ATOMIC_RELAXED);
    if (!earlier) {
        pthread_t thread;
        __atomic_store_n(&first, microseconds(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
        fflush(stdout);
        fputs("\n\x1e\x1e\x1e\n", stderr); /* `answers.MARK` */
        report("answered", NULL, "%s", "");
        if (pthread_create(&thread, NULL, stop_when_idle, NULL) == 0) pthread_detach(thread);
    }
    long waited = labs(microseconds(CLOCK_MONOTONIC) - __atomic_load_n(&first, __ATOMIC_RELAXED));
    int most = has_read_a_camera && is_main_thread() ? MOST_FRAMES : MOST_FRAMES_IN_A_POOL;
    if (earlier >= most && (has_read_a_camera || waited > IDLE_MICROSECONDS)) stop("after some frames");
}

/* Programs pin their threads to the board's big cores, which this machine may not have. */
static int stay_on_any_core(void) { return 0; }
EXPORT_AS("pthread_setaffinity_np", stay_on_any_core);
EXPORT_AS("sched_setaffinity", stay_on_any_core);

/* Lines of NAME=value. The environment keeps pointing into them. */
static void take_settings(void) {
    static char *lines;
    char path[PATH_MAX], *rest;
    size_t length;
    await_file(path, "settings");
    lines = read_path(path, &length);
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) putenv(line);
    preproc_guard_capture_configure();
}

/* Returns in each child. */
static void serve(void) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/requests", getenv("PREPROC_GUARD_LAUNCH"));
    int requests = open(path, O_RDONLY | O_CLOEXEC), status;
    if (requests < 0) return;
    fflush(NULL);
    for (;;) {
        pid_t child = fork();
        if (child < 0) _exit(1);
        if (!child) break;
        while (waitpid(child, &status, 0) < 0 && errno == EINTR) {}
        kill(-child, SIGKILL);
        report("ended", NULL, ",\"status\":%d", WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status));
        for (char c = 0; c != '\n';)
            if (read(requests, &c, 1) != 1) _exit(0);
    }
    setpgid(0, 0);
    close(requests);
    take_settings();
}

__attribute__((constructor)) static void start(void) {
    setvbuf(stdout, NULL, _IOLBF, 0); /* A stopped program cannot flush. */
    int may_fork = job_number("PREPROC_GUARD_FORK");
    unsetenv("PREPROC_GUARD_FORK");
    /* Each fork would keep the outputs of the first job. */
    if (preproc_guard_has_loaded_a_model && preproc_guard_has_loaded_a_model()) return;
    /* A thread that some library has started would be missing from the child. */
    if (may_fork && preproc_guard_capture_configure && &__libc_single_threaded && __libc_single_threaded) serve();
}
