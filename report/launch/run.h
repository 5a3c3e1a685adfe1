/*
 * Sets up one run of a command, with an id, a folder for its ledgers and an environment. When the
 * command has ended, collects the ledgers and cleans up.
 */
#pragma once

#include "launch/watch.h"
#include "model/options.h"
#include "read/run_log.h"

#include <limits.h>

struct run {
    char id[16];
    char folder[PATH_MAX];
    bool is_temporary;
    const char *link_folder;
    const char *recorder;
    int distress_socket;
    struct ledger_killing command_end;
    int command_status; /* the caller sets this before it asks for the ledgers */
    text_list rescued;  /* the names of ledgers that were deleted, but could still be read */
    struct run_log log; /* filled by run_await_arrivals and run_note_gaps */
};

/* With no folder given, it makes a temporary one. */
void run_open(struct run *run, const char *folder);

/* Changes this process's environment. */
void run_set_environment(const struct run *run, const char *recorder_options);

/*
 * Call this once the command has ended. Returns the run's ledgers, after writing into each the
 * signal or status that ended its process, where that is known.
 */
text_list run_ledgers(struct run *run, struct ledger_killing command);

/* Call this before the command starts. */
struct watch *run_watch(const struct run *run);

/* As run_ledgers, but adds the ledgers that were deleted and that the watch still has open. */
text_list run_watched_ledgers(struct run *run, struct ledger_killing command, struct watch *watch,
                              struct report *report);

/*
 * Reads the run's log. If a process has been started but its recorder has not yet reported there,
 * this waits a moment for it.
 */
void run_await_arrivals(struct run *run);

/*
 * The ledgers that are not in `known`. Their processes have outlived the command, and have made
 * their first call since.
 */
text_list run_later_ledgers(const struct run *run, text_list known);

/* Adds a note or a problem for each part of the run that the ledgers do not cover. */
void run_note_gaps(struct run *run, struct report *report, const struct options *options);

void run_remove_folders(const struct run *run, bool keeps_ledgers);
