/*
 * `report --holders`: asks running processes to search for what holds their handles. The request is
 * a flag in the header of each process's ledger.
 */
#pragma once

#include "model/model.h"

/* Waits for the answers, and notes why any process gave none. Exits if no process answered. */
void holder_requests_make(struct report *report, text_list ledgers);
