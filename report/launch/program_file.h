/*
 * Inspects the files of a command that ran without the recorder, to tell why the recorder was not
 * loaded, and whether the command could have used a GPU API.
 */
#pragma once

#include "model/model.h"

/* The path at which a shell in that folder would find the command, or NULL. */
const char *program_find(const char *command, const char *folder);

/* Why the recorder cannot be preloaded into a program. */
struct obstacle {
    const char *text;        /* NULL if its file shows no reason */
    bool passes_recorder_on; /* the commands that it starts still get the recorder */
};

struct obstacle program_obstacle(const char *path);

struct inquiry {
    text_list folders;       /* the command's first folder, and then those it may have changed to */
    struct map_entry *files; /* caches what is known of each file; inquiries may share it */
};

/*
 * Says why the program could have used a GPU API, or returns NULL. If arguments are given, the
 * commands that they name count too, since the program could have started them.
 */
const char *program_gpu_evidence(struct inquiry *inquiry, const char *path, const char *arguments);
