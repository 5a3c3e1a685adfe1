/* Finds the hooks on the C library for references that the dynamic linker binds past them. */
#pragma once

/* The hook for the default version of a function, or NULL. */
void *hooks_find(const char *name);

/* What a reference to this version reaches, given the default function. The version may be NULL. */
void *hooks_choose_version(const char *name, const char *version, void *function);

/* The hook that passes its calls on to this very function, or NULL. */
void *hooks_find_for(const char *name, const void *function);
