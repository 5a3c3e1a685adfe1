/* Finds the ledgers that an operand names. */
#pragma once

#include "model/model.h"

/* A ledger, a folder of them or a process id. Exits if there is no such thing. */
void inputs_add(text_list *ledgers, const char *operand);

/* Those of the running processes beneath a process id. Returns whether there are any. */
bool inputs_add_descendants(text_list *ledgers, const char *ancestor);

/* The files in a folder whose names start and end so, in order. Returns 0 or an errno value. */
int inputs_add_files(text_list *paths, const char *folder, const char *prefix, const char *suffix);

/* Says why one of those ledgers could not be read. */
const char *inputs_explain(const char *ledger, const char *mistake);

const char *inputs_temporary_folder(void);
