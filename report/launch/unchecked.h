/* Says which of a run's processes the report does not speak for. */
#pragma once

#include "model/options.h"

/* Names the commands that the recorder saw started without it: as a problem where one could have
 * used a GPU API. */
void unchecked_note_commands(struct report *report, const struct options *options,
                             const char *folder, const char *prefix);

/* Names the processes of this run that have no ledger so far, but are still there to make one. */
void unchecked_note_survivors(struct report *report, const char *run_id);

/* Adds one note that ends with the first few names, if there are any. */
void unchecked_note_names(struct report *report, const char *fact, text_list names);
