/*
 * Detects a library whose calls to the API beneath it were never seen, such as a libsycl that has
 * Unified Runtime linked in. That API is called bypassed, and the library's objects are checked
 * through the handles of the APIs further down.
 */
#pragma once

#include "model/options.h"
#include "read/recording.h"

/* The API that such a library bypassed, or NULL. */
const char *bypassed_api_of(const struct recording *recording);

/* Whether the process turned off a pool, so that each handle of this type is one allocation. */
bool bypassed_is_unpooled(const struct recording *recording, const struct handle_type *type);

enum bypassed_role {
    BYPASSED_OBJECT, /* it stands for an object of the program's, or was not made by that library */
    BYPASSED_PARENT, /* the library keeps it for a child that is left */
    BYPASSED_LAST_EVENT, /* the OpenCL adapter never lets go of an in-order queue's last event */
};

/* Returns the roles of the live handles, for bypassed_role_of. */
struct map_entry *bypassed_find_roles(struct recording *recording);
enum bypassed_role bypassed_role_of(struct map_entry **roles, ledger_ref handle);

/* Tells the user how the library was checked, and what could not be checked. */
void diagnose_bypassed(struct recording *recording, const struct options *options);
