/*
 * Tells `refaudit run` which commands this process starts and how they end, and that the recorder
 * has arrived in this process itself. Every function here leaves errno alone.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A command as the program passed it, so any pointer in it may be bad. */
struct command {
    int folder; /* what a relative `file` starts from: a descriptor, or AT_FDCWD */
    const char *file;
    bool is_in_path;
    const char *line; /* for system and popen, in place of arguments */
    char *const *arguments;
    char *const *environment;
};

/* Whether nothing is known to keep the recorder from a command with this environment. */
bool children_would_be_reached(char *const *environment);

/*
 * Logs that the recorder is in this process. Only the first call counts. `arguments` are the
 * process's own, and may be NULL.
 */
void children_note_arrival(char *const *arguments);

/*
 * These are safe in the child of a vfork, and in a signal handler. The pid is 0 for the shell of
 * system or popen, and a time of 0 means now. If children_note_start returns true and the start
 * then fails, the caller must call children_note_failed_start.
 */
bool children_note_start(const struct command *command, pid_t pid, uint64_t unix_ns);
void children_note_failed_start(const struct command *command, pid_t pid);
void children_note_end(pid_t pid, const char *line, int wait_status);
