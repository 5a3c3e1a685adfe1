/*
 * Pauses a thread of the running program to search for holders, when handles/amounts/due.h or
 * `refaudit report --holders` has asked for that. Such a search records paths, and changes no
 * verdict. The pauses that the user did not ask for are few and short.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Notes the sandbox that the program starts in, to tell later whether it has tightened it. */
void pauses_note_startup(void);

/* False while a search that is due has to wait for its share of the time. */
bool pauses_may_begin(void);

/*
 * Runs the search that is due, if this is a safe moment. The words are those of a call that is
 * inside no other intercepted call. Changes errno.
 */
void pauses_take(const uintptr_t *words);

/* Before a call in the second run of --explain: records where the followed handles lie now. */
void pauses_find_slots(const uintptr_t *words, bool is_inside_call);
