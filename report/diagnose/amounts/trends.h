/*
 * Tells a site that keeps growing while the program repeats its work from one that is loaded once.
 *
 * Work is measured in calls. While a site grows, it is every call that does not add a live handle.
 * After the site's peak, it is every call that does not take one away, so cleaning up is no work.
 */
#pragma once

#include "read/recording.h"

enum trend trend_of(const struct recording *recording, const struct tally *site);

/* Whether the site's count rose step by step, and little work followed its peak. */
bool trend_keeps_growing(const struct recording *recording, const struct tally *site);

/* Whether the program made at least one other call for each handle that the site gained. */
bool trend_grew_with_work(const struct tally *site);

/* Whether the site filled up once, and the program then did its work with those handles. */
bool trend_is_loaded_once(const struct recording *recording, const struct tally *site);

/* Whether the site's count was still rising at that moment, when it had `count` handles. */
bool trend_is_rising_at(const struct tally *site, struct ledger_activity moment, uint64_t count);
