/* Tells which of an API's sets of signatures a library has. A wrong one would crash the program. */
#pragma once

#include "linker/image.h"

/* The entry that describes this provider's version of the function, or NULL if none is known to. */
const struct api_function *abi_entry(const struct api_function *function,
                                     const struct image *provider);
