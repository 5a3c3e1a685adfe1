/*
 * Looks up facts from the API tables. Facts are found by the names that a ledger holds, not by
 * numbers, so the lookups work for older ledgers too.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Each topic is one kind of line in a table; docs/tables.md describes them. */
enum api_topic {
    API_TYPE,
    API_LIBRARY,
    API_DRIVER,
    API_USED_BY,
    API_HOLDS,
    API_CACHES,
    API_KEEPS_PARENT,
    API_HEADER,
    API_NAMESPACE,
    API_FRONT,
    API_FRONT_OWN,
    API_FRONT_SETS_UP,
    API_STARTS_WITH,
    API_FAILS,
    API_HELP,
    API_HELP_BENEATH,
    API_HELP_BYPASSED,
    API_SCARCE,
    API_HELP_HOARD,
    API_OPAQUE_POOL,
    API_RUNS_OUT,
};

/*
 * Returns the text of the first fact whose pattern matches the subject, or NULL if none matches.
 * The text may be empty. If api is NULL, the facts of all APIs are searched.
 */
const char *apis_fact(enum api_topic topic, const char *api, const char *subject);

/* The API of the first fact whose pattern matches the subject, or NULL. */
const char *apis_api_of(enum api_topic topic, const char *subject);

/* The n-th pattern of a topic, in any API, or NULL. */
const char *apis_pattern(enum api_topic topic, size_t n);

/* The tables' spelling of a handle type's name, which may be typed in any case; or NULL. */
const char *apis_known_type(const char *typed);
