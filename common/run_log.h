/*
 * The log in which the processes of one `refaudit run` record which commands they start. A parent
 * writes that it is starting a command, and the command's recorder writes that it has arrived. A
 * start without an arrival is a command that ran unseen.
 *
 * Each user on each host has a file, refaudit-RUN-UID@HOST.unchecked. Every process maps the first
 * part of that file at start-up, and so can still write there once it has changed its user or
 * entered a sandbox. That part begins with a count of the bytes in use. Further events are appended
 * after it.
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
    RUN_LOG_PID,  /* 0 for the shell of system or popen, which its command line identifies */
    RUN_LOG_TIME, /* Unix time in milliseconds, with six decimal places */
    RUN_LOG_FOLDER,
    RUN_LOG_FILE,
    RUN_LOG_ARGUMENTS, /* the first few, each after a space; or a shell's command line */
    RUN_LOG_FIELDS,
};

enum run_event {
    /*
     * A command is being started. The last three kinds name something that the parent could see,
     * and that might keep the recorder out of the command.
     */
    RUN_START,
    RUN_START_WITHOUT_VARIABLES,
    RUN_START_WITHOUT_FOLDER,
    RUN_START_WITHOUT_LIBRARY,
    /*
     * Never written. The reporter turns a RUN_START into this if a RUN_ENDED follows for that
     * process before any arrival.
     */
    RUN_START_CUT_SHORT,
    RUN_START_FAILED,
    RUN_ARRIVED,
    /*
     * An earlier preload gets all calls of one API. The folder field names the API, and the
     * arguments field is the preload's path.
     */
    RUN_OVERSHADOWED,
    /*
     * A process was killed by a signal, or exited with STATUS_NOT_LOADED. The file field is its
     * wait status.
     */
    RUN_ENDED,
    /* No ledger could be made in the folder. The file field is the value of errno. */
    RUN_NO_LEDGER,
    /*
     * The program listed the platforms. The file field names the function, and the arguments field
     * is the status that it returned.
     */
    RUN_LISTED,
    /* The process has made a ledger, whose name is in the file field. */
    RUN_RECORDING,
    /* A process has exited, other than as in RUN_ENDED. The file field is its exit status. */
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
