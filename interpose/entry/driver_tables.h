/*
 * Each handle of an installable OpenCL driver starts with a pointer to the driver's table of
 * functions. A static loader, or the program itself, may call through that, so its slots get stubs.
 */
#pragma once

#include "calls/call.h"

/* A loader has looked up this function, which makes its owner an installable driver. */
void driver_tables_note_lookup(const struct api_function *function, void *found);

/* The call has returned a context, or has told a loader of a driver's platforms. */
void driver_tables_watch(struct call *call);
