/*
 * Watches functions that a later release of an API has, but that its table lacks. One that ends a
 * handle would leave a false leak, and one that retains a handle a false over-release. So calls to
 * functions whose names suggest either are intercepted, and any handle that they are given is no
 * longer judged.
 */
#pragma once

#include "entry/binding.h"

/*
 * Whether no table has this function, though its name has an API's prefix and a word such as
 * Destroy, Release or Retain.
 */
bool unknown_functions_may_change_counts(const char *name);

/* Returns what to hand the program in place of such a function. */
void *unknown_functions_wrap(const char *name, void *target);

/* Sends the object's calls to such functions through stubs. */
void unknown_functions_watch_imports(struct image *caller);

void unknown_functions_note_call(const struct binding *binding, const uintptr_t *words);
