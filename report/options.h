/* The command line and REFAUDIT_OPTIONS. What they hold lasts for the life of the process. */
#pragma once

#include "model.h"
#include "option_table.h"

#include <stdio.h>

enum {
    MAX_REPEATS = 64
};

struct output {
    const struct format *format;
    const char *path;
};

struct budget {
    const char *type;
    uint64_t most;
};

struct repeated {
    const char *items[MAX_REPEATS];
    size_t count;
};

struct options {
    unsigned command; /* FOR_RUN and so on */
    /* Each option's last value as typed, "1" for a switch that is on, or NULL. */
    const char *given[OPTION_COUNT];
    struct output outputs[MAX_REPEATS];
    size_t output_count;
    struct budget budgets[MAX_REPEATS];
    size_t budget_count;
    struct repeated suppression_files;
    struct repeated debug_dirs;
    struct repeated trace_types;
    unsigned failing_kinds; /* a bit for each */
    uint64_t exit_code;
    uint64_t min_count;
    bool is_mid_run; /* what was created since the checkpoint, and is held, counts as leaked */
    uint64_t checkpoint;
    char **operands;
};

struct options options_defaults(unsigned command);

/* These name the first mistake and exit. */
void options_read_text(struct options *options, const char *text);
void options_read_arguments(struct options *options, char **arguments);

/* Returns the mistake, or NULL. */
const char *options_try_text(struct options *options, const char *text);

/* The options that the recorder needs, in the syntax of REFAUDIT_OPTIONS. */
const char *options_for_recorder(const struct options *options);

/* A handle type's proper name, or NULL. */
const char *options_known_type(const char *typed);

void options_print_help(FILE *out, unsigned commands);
