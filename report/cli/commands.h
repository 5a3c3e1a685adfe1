/* The entry point of each of refaudit's commands. Each returns the exit status. */
#pragma once

#include "model/options.h"

int command_run(struct options *options);
int command_inject(struct options *options);
int command_report(struct options *options);
int command_top(struct options *options);
int command_diff(struct options *options);

/*
 * The command that a recorder starts by itself: at exit if it was preloaded by hand, at a
 * checkpoint, or to ask about --fail-at. The arguments are the ledger, the options, the folder in
 * which the program started, and the checkpoint, which is empty at exit.
 */
int command_exit_report(char **arguments);
