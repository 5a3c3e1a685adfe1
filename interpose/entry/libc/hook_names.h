/*
 * Finds our hooks on the C library by name, for lookups and imports that the dynamic linker binds
 * straight to the C library.
 */
#pragma once

/* The hook for the default version of a function, or NULL. */
void *hooks_find(const char *name);

/*
 * Given a function's default version, returns the one that a reference to `version` reaches.
 * `version` may be NULL.
 */
void *hooks_choose_version(const char *name, const char *version, void *function);

/* The hook that passes its calls on to this very function, or NULL. */
void *hooks_find_for(const char *name, const void *function);
