/* The list of options in --help, grouped by what the user wants to do. */
#pragma once

#include <stdio.h>

/* Lists the options that any of these commands takes. commands is a set of FOR_* bits. */
void option_help_print(FILE *out, unsigned commands);
