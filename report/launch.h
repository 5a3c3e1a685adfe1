/* Runs a command as if nothing stood between it and whoever started us. */
#pragma once

#include <stdbool.h>

/* Holds back the signals that would end us. They stay so, since a report is still to be written. */
void launch_hold_signals(void);

/* Returns its status as a shell would give it. *started is false if it could not be run. */
int launch_command(char **command, bool *started);

/* Why the preload may not have reached the command, or NULL. */
const char *launch_obstacle(const char *command);
