/*
 * The role that a loaded object has been seen to play in an API's implementation: driver, driver's
 * helper, loader or loader's layer. calls/driver_modules.c fills it in.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct image_role {
    /* For a driver or a layer: a bit for each API in which its calls are not the program's. */
    uint32_t drives;
    /*
     * The same bits for a module that a driver has loaded. They apply only while it works for that
     * driver.
     */
    uint32_t helps;
    uint32_t passed_on; /* the bits that have been handed on to the modules that it depends on */
    uint32_t layer_of;  /* a bit for each API whose loader has opened it as a layer */
    bool was_called;
    bool is_loader;
    bool is_installed; /* a loader has opened it, or has looked its marker up */
    bool has_imports_listed;
    struct image *next_to_pass_on;
};
