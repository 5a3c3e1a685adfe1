/* Reads the command line and REFAUDIT_OPTIONS. */
#pragma once

#include "model/options.h"

struct options options_defaults(unsigned command);

/* These name the first mistake and exit. */
void options_read_text(struct options *options, const char *text);
void options_read_arguments(struct options *options, char **arguments);

/* Returns the mistake, or NULL. */
const char *options_try_text(struct options *options, const char *text);

/* The options that the recorder needs, in the syntax of REFAUDIT_OPTIONS. */
const char *options_for_recorder(struct options given, const char *folder);
