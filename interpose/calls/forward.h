/* Passes a call's arguments on to the function that it was meant for. */
#pragma once

#include "linker/image.h"

struct target {
    const struct api_function *function;
    void *address;
    struct image *provider;
};

uintptr_t forward(const struct target *target, const uintptr_t *words);
bool target_is_unloaded(const struct target *target);
