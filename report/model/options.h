/* What the command line and REFAUDIT_OPTIONS ask for. It lasts for the life of the process. */
#pragma once

#include "common/option_table.h"
#include "model/model.h"

enum {
    MAX_REPEATS = 64
};

struct output {
    const char *format; /* its proper name, or NULL */
    const char *path;
};

struct budget {
    const char *type; /* NULL for the bytes of all memory */
    uint64_t most;
    bool is_in_bytes;
};

struct repeated {
    const char *items[MAX_REPEATS];
    size_t count;
};

struct options {
    unsigned command; /* FOR_RUN and so on */
    struct option_values values;
    struct output outputs[MAX_REPEATS];
    size_t output_count;
    struct budget budgets[MAX_REPEATS];
    size_t budget_count;
    struct repeated suppression_files;
    struct repeated debug_dirs;
    struct repeated own_modules;
    struct repeated allowed_unchecked;
    struct repeated only;
    struct repeated trace_types;
    unsigned failing_kinds; /* a bit for each finding kind that fails the run */
    unsigned failing_notes; /* the same, for findings that have is_only_note set */
    bool is_mid_run;        /* handles created since the checkpoint count as leaked if still held */
    uint64_t checkpoint;
    uint64_t since_ms; /* 0 unless given */
    char **operands;
};
