/*
 * Reads the logs of a run, to find the commands that ran unchecked. A parent logs a "start" when it
 * starts a command, and the recorder in that command logs an "arrival" once it has been loaded.
 * This module pairs the two.
 */
#pragma once

#include "common/run_log.h"
#include "model/model.h"

struct run_entry {
    enum run_event event;
    int32_t pid;
    uint64_t unix_ns;
    const char *fields[RUN_LOG_FIELDS];
};

typedef LIST(struct run_entry) run_entries;

struct run_exit {
    int32_t pid;
    int32_t status;
};

struct run_log {
    text_list files;
    /* Starts that have no arrival, and the other events that say what went unchecked. */
    run_entries gaps;
    LIST(struct ledger_killing) killings;
    LIST(struct run_exit) exits; /* of processes that have ledgers */
    text_list ledgers;           /* the file names of the ledgers that were made */
    uint64_t arrivals;
    text_list programs;       /* those in which the recorder was loaded, each once */
    struct run_entry listing; /* a call that listed platforms; its pid is 0 if there was none */
    /* An earlier release of refaudit left just an empty file for each unchecked command. */
    text_list empty_files;
    bool has_lost_entries;
};

/*
 * Reads the folder's logs whose names have this prefix. No log says how the run's own command
 * ended, so the caller passes that in.
 */
struct run_log run_log_read(const char *folder, const char *prefix, struct ledger_killing command);

/* Once a run is over, replaces its logs by one file with just the gaps, if there are any. */
void run_log_reduce(const struct run_log *log);
