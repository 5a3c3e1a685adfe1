/* Tells the user which of a run's processes were not checked, and why. */
#pragma once

#include "model/options.h"
#include "read/run_log.h"

/*
 * Names the commands that ran without the recorder. One that could have used a GPU API becomes a
 * problem, which makes the report incomplete. The others become notes.
 */
void unchecked_note_commands(struct report *report, const struct options *options,
                             const struct run_log *log);

void unchecked_note_lack_of_ledger(struct report *report, int pid, const char *folder, int error);

/* Says why a run saw no call, as far as that is known. */
void unchecked_explain_silence(struct report *report, const struct run_log *log,
                               const char *command);

/* Adds one note that ends with the first few names, if there are any. */
void unchecked_note_names(struct report *report, const char *fact, text_list names);
