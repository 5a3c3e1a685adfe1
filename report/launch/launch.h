/*
 * Runs the command so that its signals, descriptors and exit status behave as if refaudit were not
 * in between.
 */
#pragma once

#include "launch/watch.h"

enum {
    STATUS_SIGNAL_BASE = 128
};

/* Blocks the signals that would end refaudit, which must still report after the command ends. */
void launch_hold_signals(void);

/*
 * Returns the command's status as a shell would give it. *started is false if it could not be run.
 * refaudit closes its inherited descriptors, except stderr and those for the given outputs.
 */
int launch_command(char **command, text_list outputs, struct watch *watch, bool *started,
                   struct ledger_killing *killing);

/*
 * For a forked child: restores the signal state that refaudit started with, and executes the
 * command. If that fails, it writes errno to the pipe.
 */
_Noreturn void launch_become(char **command, int error_pipe);

/*
 * For the parent: reads the other end of that pipe. Returns 0 if the command started. Otherwise it
 * prints why not, and returns 126 or 127 as a shell would.
 */
int launch_await_start(const char *command, int error_pipe);

int launch_status(int wait_status);
struct ledger_killing launch_killing(int pid, int wait_status);

/*
 * From now on SIGINT, SIGTERM or SIGQUIT ends refaudit, which prints "interrupted" and then
 * last_words. Signals that are already pending were meant for the command, and are dropped.
 */
void launch_allow_interruption(const char *last_words);
