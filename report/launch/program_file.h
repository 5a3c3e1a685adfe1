/* What a command's files tell about a run of it that we did not see. */
#pragma once

#include "model/model.h"

/* Where a shell in that folder would find it, or NULL. */
const char *program_find(const char *command, const char *folder);

/* Why the preload cannot reach a program. */
struct obstacle {
    const char *text;        /* NULL if its file shows no reason */
    bool passes_recorder_on; /* to the commands that it starts */
};

struct obstacle program_obstacle(const char *path);

struct inquiry {
    text_list folders;       /* where it started, and then where it may have gone */
    struct map_entry *files; /* what is known of each; inquiries may share it */
};

/*
 * Why the program could have used a GPU API, or NULL. With its arguments, that includes what it
 * could have started.
 */
const char *program_gpu_evidence(struct inquiry *inquiry, const char *path, const char *arguments);
