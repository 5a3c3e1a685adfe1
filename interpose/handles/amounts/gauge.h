/*
 * Counts live handles and their peaks, for each type and for each site (here, a stack that creates
 * handles of one type). In the steady state that takes no shared write or locked instruction.
 *
 * Each thread has its own cell in a gauge. Ending a handle adds a credit to the cell, and creating
 * one spends a credit. A thread with no credit takes that of other threads, and the peak rises only
 * when no thread has any.
 *
 * A thread may spend a credit just as another takes it. That leaves its cell below zero, which the
 * next operation corrects. So counts stay exact, and a peak is never too high, though it can miss
 * such a create.
 *
 * If many threads each hold one handle at a time, they seldom all hold one at once, so they would
 * pass too few credits around for ever. Once that has gone on for a while, each cell may go one
 * below zero. The peak can then be low by one for each thread, so a run with a budget does not
 * allow this.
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

/* The thread's cell for the site's whole type. It exists whenever the site's cell does. */
static inline struct ledger_cell *gauge_total(const struct handle_cache *cache,
                                              const struct ledger_cell *site_cell)
{
    return cache->totals[site_cell->head.tag];
}

/* These change the live counts of the site and of its type together. */
void gauge_raise(struct handle_cache *cache, struct ledger_cell *site_cell);
void gauge_lower(struct handle_cache *cache, struct ledger_cell *site_cell);

/* Sites are visited newest first. */
typedef void gauge_visitor(ledger_ref gauge, uint32_t live, void *data);
void gauge_visit_sites(gauge_visitor *visit, void *data);

/*
 * gauge_activity says how far the process has got. It counts the calls of every thread that has
 * been passed to gauge_add_thread.
 */
void gauge_add_thread(ledger_ref thread);
struct ledger_activity gauge_activity(void);
