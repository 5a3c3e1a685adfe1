/* Reads the logs of a run, and pairs each start of a command with the arrival that answers it. */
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
    /* Starts that no arrival answered, and the other events that say what went unchecked. */
    run_entries gaps;
    LIST(struct ledger_killing) killings;
    LIST(struct run_exit) exits; /* of processes that have ledgers */
    text_list ledgers;           /* by name */
    uint64_t arrivals;
    text_list programs;       /* that the recorder reached, each once */
    struct run_entry listing; /* of platforms; its pid is 0 if there was none */
    text_list empty_files;    /* all that an earlier release left of a command that was not seen */
    bool has_lost_entries;
};

/* The logs in the folder whose names start so. The command's own end is in none of them. */
struct run_log run_log_read(const char *folder, const char *prefix, struct ledger_killing command);

/* Once a run is over, replaces its logs by one file with just the gaps, or by none. */
void run_log_reduce(const struct run_log *log);
