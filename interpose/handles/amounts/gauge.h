/*
 * Live counts and their peaks, with no shared write or locked instruction in the steady state.
 *
 * Ending a handle gives the thread a credit, and creating one spends a credit. A thread with none
 * takes the others'; only when nobody has any does the peak rise.
 *
 * An owner may spend a credit just as it is taken. That leaves a debt, which the next operation
 * settles: counts stay exact, and a peak is never too high, though it can miss such a create.
 *
 * Many threads that each hold one handle at a time are seldom all at it, so they would pass too few
 * credits around for ever. Once that has gone on, each may owe one. The peak can then be low by one
 * for each thread, which is why a run with a budget does not allow it.
 *
 * Plain atomic counts cost the same on one thread, and 40% more a call on two.
 */
#pragma once

#include "handles/handle_cache.h"

/* The calling thread's cell for a whole type, or for a site. NULL if there is no room. */
struct ledger_cell *gauge_type_cell(struct handle_cache *cache, unsigned type);
struct ledger_cell *gauge_site_cell(struct handle_cache *cache, struct ledger_stack *stack,
                                    unsigned type);
struct ledger_cell *gauge_cell_of(struct handle_cache *cache, ledger_ref gauge);

/* A thread that has a site's cell has its type's too. */
static inline struct ledger_cell *gauge_total(const struct handle_cache *cache,
                                              const struct ledger_cell *site_cell)
{
    return cache->totals[site_cell->head.tag];
}

/* Moves the site's live count and the type's together. */
void gauge_raise(struct handle_cache *cache, struct ledger_cell *site_cell);
void gauge_lower(struct handle_cache *cache, struct ledger_cell *site_cell);

/* The latest site comes first. */
typedef void gauge_visitor(ledger_ref gauge, uint32_t live, void *data);
void gauge_visit_sites(gauge_visitor *visit, void *data);

/* How far the process has got, by the calls of all threads that have been added. */
void gauge_add_thread(ledger_ref thread);
struct ledger_activity gauge_activity(void);
