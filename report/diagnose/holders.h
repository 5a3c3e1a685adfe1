/* Lost or kept: what the recorder's search of memory means for handles that were never released. */
#pragma once

#include "read/recording.h"

/* The value is as ledger_holder_kind describes it. */
struct holder holders_named(struct recording *recording, enum ledger_holder_kind kind,
                            uint64_t value);

/* flags are those of one of the site's handles. */
struct holder holders_of(struct recording *recording, const struct tally *site, uint16_t flags);

/* For handles that a runtime freed at exit, of which only their site remembers. */
struct holder holders_of_site(struct recording *recording, const struct tally *site);

/* Whether someone else's library keeps these on purpose, as far as the evidence goes. */
bool holders_keep(const struct recording *recording, const struct stack *stack,
                  struct holder holder, uint16_t flags);

void holders_merge(struct holder *into, struct holder other);
