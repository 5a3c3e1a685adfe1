/* Each returns the exit status. */
#pragma once

#include "model/options.h"

int command_run(struct options *options);
int command_inject(struct options *options);
int command_report(struct options *options);
int command_top(struct options *options);
int command_diff(struct options *options);

/* What a hand-preloaded recorder starts at exit, with its ledger, options, first folder and
 * checkpoint. */
int command_exit_report(char **arguments);
