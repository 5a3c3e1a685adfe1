/* Stores stacks in the ledger, so that all equal stacks share one record. */
#pragma once

#include "ledger/ledger.h"

/*
 * Finds or adds the record that equals `wanted` with these frames. Sets wanted->hash, and also
 * wanted->self if the record is new. Returns NULL once the ledger is out of room.
 */
struct ledger_stack *depot_intern(struct ledger_stack *wanted, const uint64_t *frames);
