/* What one run of a command needs around it: an id, a folder for its ledgers, an environment. */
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
    int command_status; /* the launcher sets it before it asks for the ledgers */
    text_list rescued;  /* the names of ledgers that were removed, but read all the same */
    struct run_log log; /* once its gaps have been noted */
};

/* With no folder given, it makes a temporary one. */
void run_open(struct run *run, const char *folder);

/* Changes this process's environment. */
void run_set_environment(const struct run *run, const char *recorder_options);

/* Once the command has ended: its ledgers, told of the signals that ended their processes. */
text_list run_ledgers(struct run *run, struct ledger_killing command);

/* Before the command starts. */
struct watch *run_watch(const struct run *run);

/* As run_ledgers, with those that were removed and that the watch still has open. */
text_list run_watched_ledgers(struct run *run, struct ledger_killing command, struct watch *watch,
                              struct report *report);

/* Gives a command that has only just been started a moment to say that it is recorded. */
void run_await_arrivals(struct run *run);

/* Those of processes that have outlived the command, and have made their first call since. */
text_list run_later_ledgers(const struct run *run, text_list known);

/* Says what the ledgers do not speak for. */
void run_note_gaps(struct run *run, struct report *report, const struct options *options);

void run_remove_folders(const struct run *run, bool keeps_ledgers);
