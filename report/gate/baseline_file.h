/* Reads a baseline from its file, which is an earlier JSON report. */
#pragma once

#include "gate/baseline.h"

/* These return an error message that names the file, or NULL on success. */
const char *baseline_parse(struct baseline *baseline, char *text, const char *path);
const char *baseline_read(struct baseline *baseline, const char *path);
