/* What one run of a command needs around it: an id, a folder for its ledgers, an environment. */
#pragma once

#include "model/options.h"

#include <limits.h>

struct run {
    char id[16];
    char folder[PATH_MAX];
    bool is_temporary;
    const char *link_folder;
    const char *recorder;
    int distress_socket;
};

/* With no folder given, it makes a temporary one. */
void run_open(struct run *run, const char *folder);

/* Changes this process's environment. */
void run_set_environment(const struct run *run, const char *recorder_options);

/* Once the command has ended: its ledgers, told of the signals that ended their processes. */
text_list run_ledgers(const struct run *run, struct ledger_killing command);

/* Says what the ledgers do not speak for. */
void run_note_gaps(const struct run *run, struct report *report, const struct options *options);

/* Why a run may have seen nothing. */
void run_explain_silence(struct report *report, const char *command);

void run_remove_folders(const struct run *run, bool keeps_ledgers);
