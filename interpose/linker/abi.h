/*
 * Tells which release of an API's function signatures a library has. Calling it with the wrong ones
 * would crash the program.
 */
#pragma once

#include "linker/image.h"

/* The table entry for this provider's version of the function, or NULL if none is known to fit. */
const struct api_function *abi_entry(const struct api_function *function,
                                     const struct image *provider);
