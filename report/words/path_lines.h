/* Words the paths that hold a finding's handles, for all formats. The text is not yet escaped. */
#pragma once

#include "model/model.h"

enum {
    PATH_LINES_IN_BRIEF = 3
};

struct path_line {
    const char *label; /* "held by" */
    const char *text;  /* "queues[]->signal   (4,096 of 4,097)" */
};

typedef LIST(struct path_line) path_lines;

/*
 * At most `most` lines, with the path of most handles first. If paths are left out, the last line
 * says how many.
 */
path_lines path_lines_of(const struct finding *finding, size_t most);

/* "START; held by: queues[]->signal", for formats that have one line for everything. */
const char *path_lines_after(const char *start, const struct finding *finding, size_t most);
