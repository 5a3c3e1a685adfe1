/* Corrects references that the dynamic linker bound past the recorder, or to it by mistake. */
#pragma once

#include <stdbool.h>

/* This thread is about to load objects. Deep ones prefer their own dependencies to our exports. */
void rebinding_expect_load(bool is_deep);

/* Deals with those objects, if their initialisers have not done so. */
void rebinding_catch_up(void);

/* The function for want of which dlopen would not have returned this handle, or NULL. */
const char *rebinding_missing_import(const void *handle);
void rebinding_note_close(const void *handle);
