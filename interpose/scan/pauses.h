/*
 * Pauses a thread of the running program to search for holders, when handles/amounts/due.h or
 * `refaudit report --holders` has asked for that. Such a search records paths, but marks no handle
 * as held or lost. The pauses that the user did not ask for are few and short.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Notes the seccomp filters at start-up, to tell later whether the program has added any. */
void pauses_note_startup(void);

/*
 * False while another thread is pausing, or while a search that is due must wait because pauses
 * have too little time left.
 */
bool pauses_may_begin(void);

/*
 * Runs the search that is due, if this is a safe moment. `words` are those of the current call,
 * which must not be nested in another intercepted call. Changes errno.
 */
void pauses_take(const uintptr_t *words);

/*
 * Called before each call in the second run of --explain. Records which words of memory now hold
 * the handles that --explain follows.
 */
void pauses_find_slots(const uintptr_t *words, bool is_inside_call);
