/* Reads the command line and REFAUDIT_OPTIONS. */
#pragma once

#include "model/options.h"

struct options options_defaults(unsigned command);

/* If an option is wrong, these two print the first mistake and exit. */
void options_read_text(struct options *options, const char *text);
void options_read_arguments(struct options *options, char **arguments);

/* As options_read_text, but returns the mistake, or NULL, instead of exiting. */
const char *options_try_text(struct options *options, const char *text);

/* The options that the recorder needs, in the syntax of REFAUDIT_OPTIONS. */
const char *options_for_recorder(struct options given, const char *folder);
