/* Reads an earlier JSON report. */
#pragma once

#include "gate/baseline.h"

/* These return the mistake, with its file, or NULL. */
const char *baseline_parse(struct baseline *baseline, char *text, const char *path);
const char *baseline_read(struct baseline *baseline, const char *path);
