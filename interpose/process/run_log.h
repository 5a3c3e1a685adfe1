/*
 * Writes the log that common/run_log.h describes. Adding to it takes no lock and leaves errno
 * alone, so it is safe in the child of a vfork and in a signal handler.
 */
#pragma once

#include "common/run_log.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct run_log_entry {
    enum run_event event;
    pid_t pid;
    uint64_t unix_ns;   /* 0 for now */
    const char *folder; /* each text may be NULL */
    const char *file;
    const char *arguments;
};

/* Does nothing outside `refaudit run`. */
void run_log_open(void);
bool run_log_is_open(void);
uint64_t run_log_now(void);

/* Returns whether there is a log. */
bool run_log_add(struct run_log_entry entry);
