/*
 * Puts stubs in the dispatch table of an installable OpenCL driver. Each of the driver's handles
 * starts with a pointer to that table, and a static loader, or the program itself, may call through
 * it.
 */
#pragma once

#include "api/api.h"

/* Notes a lookup of clGetExtensionFunctionAddress: the module that has it may be such a driver. */
void driver_tables_note_lookup(const struct api_function *function, void *found);

/* Puts the stubs in, after this function has given the program platforms or a context. */
void driver_tables_watch(const struct api_function *table_function);
