/*
 * The log in which the processes of one `refaudit run` tell of each other. A parent says that it is
 * starting a command, and the command's recorder says that it has arrived. A start that nothing
 * answers is a command that ran unseen.
 *
 * Each user on each host has a file, refaudit-RUN-UID@HOST.unchecked. Every process maps its first
 * part at start-up, and so can still write there once it has changed its user or entered a sandbox.
 * That part begins with a count of the bytes in use. Further events are appended after it.
 *
 * An event is six texts, each ending in a NUL. Events may have zeros between them.
 */
#pragma once

#define RUN_LOG_SUFFIX ".unchecked"

enum {
    RUN_LOG_MAPPED_SIZE = 128 << 10,
    RUN_LOG_HEADER_SIZE = 16,
    /* What the dynamic linker exits with, when it cannot load a program. */
    STATUS_NOT_LOADED = 127,
};

enum run_log_field {
    RUN_LOG_EVENT,
    RUN_LOG_PID,  /* 0 for the shell of system or popen, which is known by its line instead */
    RUN_LOG_TIME, /* Unix ms; and after a point, six more digits */
    RUN_LOG_FOLDER,
    RUN_LOG_FILE,
    RUN_LOG_ARGUMENTS, /* the first few, each after a space; or a shell's line */
    RUN_LOG_FIELDS,
};

enum run_event {
    /* The starts differ in what the parent could see that might keep the recorder out. */
    RUN_START,
    RUN_START_WITHOUT_VARIABLES,
    RUN_START_WITHOUT_FOLDER,
    RUN_START_WITHOUT_LIBRARY,
    /* The reader's name for a plain start whose process then ended as RUN_ENDED tells. */
    RUN_START_CUT_SHORT,
    RUN_START_FAILED,
    RUN_ARRIVED,
    /* An earlier preload gets all calls of one API. The folder is the API, the arguments its path.
     */
    RUN_OVERSHADOWED,
    /* The file is the wait status. Only a signal, or STATUS_NOT_LOADED, is told. */
    RUN_ENDED,
    /* No ledger could be made. The folder is where, and the file is the value of errno. */
    RUN_NO_LEDGER,
    /* The file is a function that lists platforms, and the arguments are its status. */
    RUN_LISTED,
    /* The file is the name of the ledger that the process has made. */
    RUN_RECORDING,
    /* The file is the status of a process that no signal ended. */
    RUN_EXITED,
    RUN_EVENTS,
};

static inline const char *run_event_name(enum run_event event)
{
    static const char *const names[RUN_EVENTS] = {
        "kept",         "dropped", "no-folder", "no-library", "cut-short", "failed", "arrived",
        "overshadowed", "ended",   "no-ledger", "listed",     "recording", "exited"};
    return names[event];
}
