/*
 * Gives each module its role: a driver, a helper module that a driver loads, a loader's layer, or
 * else one of the program's libraries. The role follows from which module loads which. An API's
 * marker is not enough, since a library that links a loader statically has the marker too.
 */
#pragma once

#include "linker/image.h"

/* The hooks on dlopen and dlsym call these before the dynamic linker acts. */
void driver_modules_note_open(const char *path, uintptr_t caller);
void driver_modules_note_lookup(void *handle, const char *name, uintptr_t caller);

/* How many events may have given a module a role, and how many this thread has acted on. */
extern uint32_t driver_modules_events;
extern THREAD_LOCAL uint32_t driver_modules_events_seen;
void driver_modules_update(struct image *called);

/*
 * Whether driver_modules_update must run before any role is read. `called` is the module that a
 * call is going to, or NULL.
 */
static inline bool driver_modules_need_update(const struct image *called)
{
    return driver_modules_events_seen != LOAD(driver_modules_events) ||
           (called && !LOAD(called->role.was_called));
}

static inline bool driver_modules_drives(const struct image *image, unsigned api)
{
    return LOAD(image->role.drives) >> api & 1;
}

static inline bool driver_modules_helps(const struct image *image, unsigned api)
{
    return LOAD(image->role.helps) >> api & 1;
}

/* Whether a loader has opened the object at this address as a layer. Takes no lock. */
bool driver_modules_is_layer(uintptr_t address);
