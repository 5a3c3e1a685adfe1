/* Finds the ledgers that an operand names. */
#pragma once

#include "model/model.h"

/* The operand is a ledger, a folder of ledgers or a process id. Exits if there is no such thing. */
void inputs_add(text_list *ledgers, const char *operand);

/* Adds the ledgers of a running process and its descendants. Returns whether there are any. */
bool inputs_add_descendants(text_list *ledgers, const char *ancestor);

/* Adds a folder's files that have this prefix and suffix, sorted. Returns 0 or an errno value. */
int inputs_add_files(text_list *paths, const char *folder, const char *prefix, const char *suffix);

/* The message for a ledger that these functions found, but that could not be read. */
const char *inputs_explain(const char *ledger, const char *mistake);

const char *inputs_temporary_folder(void);
