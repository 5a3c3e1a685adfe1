/*
 * Live counts with an exact peak, and no write that two threads share in the steady state.
 *
 * Ending a handle gives the thread a credit, and creating one spends a credit. A thread with none
 * takes the others'; only when nobody has any does the peak rise.
 */
#pragma once

#include "thread.h"

/* The calling thread's cell for a site, or without a stack for the whole type. NULL if no room. */
struct ledger_cell *gauge_cell(struct thread *thread, struct ledger_stack *stack, unsigned type);
struct ledger_cell *gauge_cell_of(struct thread *thread, ledger_ref gauge);

static inline struct ledger_cell *gauge_total(const struct ledger_cell *site_cell)
{
    return ledger_at(site_cell->total);
}

/* Moves the site's live count and the type's together. */
void gauge_raise(struct ledger_cell *site_cell);
void gauge_lower(struct ledger_cell *site_cell);

void gauge_visit_sites(void (*visit)(const struct ledger_gauge *gauge, uint32_t live, void *data),
                       void *data);
