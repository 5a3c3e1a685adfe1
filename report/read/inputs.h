/* Finds the ledgers that an operand names. */
#pragma once

#include "model/model.h"

/* A ledger, a folder of them or a process id. Exits if there is no such thing. */
void inputs_add(text_list *ledgers, const char *operand);

/* The files in a folder whose names start and end so, in order. Returns 0 or an errno value. */
int inputs_add_files(text_list *paths, const char *folder, const char *prefix, const char *suffix);

const char *inputs_temporary_folder(void);
