/*
 * Corrects imports that the dynamic linker has bound so that they bypass the recorder, or has bound
 * to the recorder by mistake.
 */
#pragma once

#include <stdbool.h>

/*
 * Notes that this thread is about to load objects. is_deep means RTLD_DEEPBIND, with which they
 * prefer their own dependencies to our exports.
 */
void rebinding_expect_load(bool is_deep);

/* Corrects the imports of those objects, unless that happened when they were initialised. */
void rebinding_catch_up(void);

/*
 * Without our exports, the dlopen that returned this handle might have failed for lack of a
 * function. Returns that function's name, or NULL.
 */
const char *rebinding_missing_import(const void *handle);
void rebinding_note_close(const void *handle);
