/* What a loaded object has been seen to be, beneath an API. calls/driver_modules.c fills it in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct image_role {
    /* A bit for each API in which its calls are not the program's. */
    uint32_t drives;
    /* The same for a module that a driver has loaded, but only while it works for that driver. */
    uint32_t helps;
    uint32_t passed_on; /* the bits that the modules which it needs have been given */
    uint32_t layer_of;  /* a bit for each API whose loader has opened it as a layer */
    bool was_called;
    bool is_loader;
    bool is_installed; /* a loader has opened it, or has looked its marker up */
    bool has_imports_listed;
    struct image *next_to_pass_on;
};
