/* Runs a command as if nothing stood between it and whoever started us. */
#pragma once

#include "model/model.h"

/* Holds back the signals that would end us. A report is still to be written after them. */
void launch_hold_signals(void);

/*
 * Returns its status as a shell would give it. *started is false if it could not be run. Of the
 * inherited descriptors we keep only stderr, and those that lead to the given outputs.
 */
int launch_command(char **command, text_list outputs, bool *started);

/* From now on a request to stop ends us, with these last words. Earlier ones were the command's. */
void launch_allow_interruption(const char *last_words);
