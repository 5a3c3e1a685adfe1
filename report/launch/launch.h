/* Runs a command as if nothing stood between it and whoever started us. */
#pragma once

#include "launch/watch.h"

enum {
    STATUS_SIGNAL_BASE = 128
};

/* Holds back the signals that would end us. A report is still to be written after them. */
void launch_hold_signals(void);

/*
 * Returns its status as a shell would give it. *started is false if it could not be run. Of the
 * inherited descriptors we keep only stderr, and those that lead to the given outputs.
 */
int launch_command(char **command, text_list outputs, struct watch *watch, bool *started,
                   struct ledger_killing *killing);

/* In a child: runs the command with the signals that we started with, or writes errno to the pipe.
 */
_Noreturn void launch_become(char **command, int error_pipe);

/* At that pipe's other end. Returns 0, or says why it could not run and returns the status for
 * that. */
int launch_await_start(const char *command, int error_pipe);

int launch_status(int wait_status);
struct ledger_killing launch_killing(int pid, int wait_status);

/* From now on a request to stop ends us, with these last words. Earlier ones were the command's. */
void launch_allow_interruption(const char *last_words);
