/* Asks running processes to search for who holds their handles, by a word in each one's ledger. */
#pragma once

#include "model/model.h"

/* Waits for the answers, and notes why any did not come. Exits if none did. */
void holder_requests_make(struct report *report, text_list ledgers);
