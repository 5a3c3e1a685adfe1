/*
 * Each handle of an installable OpenCL driver starts with a pointer to the driver's table of
 * functions. A static loader, or the program itself, may call through that, so its slots get stubs.
 */
#pragma once

#include "api/api.h"

/* A loader has looked up this function, so its owner may be an installable driver. */
void driver_tables_note_lookup(const struct api_function *function, void *found);

/* After a call that has given the program platforms or a context. */
void driver_tables_watch(const struct api_function *shower);
