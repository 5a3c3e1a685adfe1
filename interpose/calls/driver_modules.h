/*
 * Tells drivers, their helper modules and loaders' layers from the program's libraries, by who
 * loads whom. An API's marker is not enough: a library that links a loader statically has it too.
 */
#pragma once

#include "linker/image.h"

/* What the hooks on the dynamic linker see, before it acts. */
void driver_modules_note_open(const char *path, uintptr_t caller);
void driver_modules_note_lookup(void *handle, const char *name, uintptr_t caller);

/* Counts the events that may have given some module a role, and those this thread has acted on. */
extern uint32_t driver_modules_events;
extern THREAD_LOCAL uint32_t driver_modules_events_seen;
void driver_modules_update(struct image *called);

/* If so, an update must precede any use of roles. `called` is where a call is going, or NULL. */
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
