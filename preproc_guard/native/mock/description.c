/* Getting a model's description. Python reads the .rknn file, so that there is one reader of that format. */
#include "description.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Known {
    struct Known *next;
    const Description *description;
    char id[32];
} Known;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Known *known;

static void *ask_the_check(const char *id, const void *bytes, size_t length, const char *path) {
    char name[64], file[PATH_MAX], start[9] = "";
    Quoted rooms[2];
    int model = bytes ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    if (bytes) memcpy(start, bytes, length < 8 ? length : 8);
    if (model >= 0 && read(model, start, 8) < 0) *start = 0;
    if (model >= 0) close(model);
    report("model", NULL, ",\"id\":\"%s\",\"path\":%s,\"start\":%s", id, quote(rooms, path), quote(rooms + 1, start));
    snprintf(name, sizeof name, "description-%s", id);
    await_file(file, name);
    return read_path(file, &length);
}

/* Outside a check: the script that `mock-sdk` wrote beside this library. */
static void *ask_the_script(const void *bytes, size_t length, const char *path) {
    char script[PATH_MAX + 32];
    own_folder(script);
    strcat(script, "/describe-model");
    int model = bytes ? shared_memory(0) : open(path, O_RDONLY | O_CLOEXEC), answer = shared_memory(0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, model, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, answer, STDOUT_FILENO);
    char *argv[] = {"sh", script, NULL};
    pid_t child;
    if (model >= 0 && (!bytes || pwrite(model, bytes, length, 0) == (ssize_t)length) &&
        posix_spawn(&child, "/bin/sh", &actions, NULL, argv, environ) == 0)
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {}
    posix_spawn_file_actions_destroy(&actions);
    void *description = read_whole(answer, &length);
    close(answer);
    if (model >= 0) close(model);
    if (length < sizeof(Description)) return free(description), NULL;
    fprintf(stderr, "W preproc-guard mock: no model is run here, so the outputs hold nothing\n");
    return description;
}

const Description *describe_model(const char *id, const void *bytes, size_t length, const char *path) {
    pthread_mutex_lock(&mutex);
    Known *model = known;
    while (model && strcmp(model->id, id) != 0) model = model->next;
    if (!model && (model = calloc(1, sizeof *model))) {
        snprintf(model->id, sizeof model->id, "%s", id);
        model->description = job_folder() ? ask_the_check(id, bytes, length, path) : ask_the_script(bytes, length, path);
        model->next = known;
        known = model;
    }
    pthread_mutex_unlock(&mutex);
    return model ? model->description : NULL;
}
