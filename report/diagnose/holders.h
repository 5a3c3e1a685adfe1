/*
 * Interprets the recorder's search of memory: whether handles that were never released are lost or
 * still held, and by what.
 */
#pragma once

#include "read/recording.h"

/* The meaning of value depends on the kind; see enum ledger_holder_kind. */
struct holder holders_named(struct recording *recording, enum ledger_holder_kind kind,
                            uint64_t value);

/* flags are those of one of the site's handles. */
struct holder holders_of(struct recording *recording, const struct tally *site, uint16_t flags);

/* For handles that a runtime freed at exit. Only their site's gauge has the search's result. */
struct holder holders_of_site(struct recording *recording, const struct tally *site);

/* Whether the evidence suggests that someone else's library keeps these handles on purpose. */
bool holders_is_kept_by_library(const struct recording *recording, const struct stack *stack,
                                struct holder holder, uint16_t flags);

void holders_merge(struct holder *into, struct holder other);
