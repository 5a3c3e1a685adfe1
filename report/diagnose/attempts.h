/* Lists the stacks whose calls can be made to fail, and gives each its name for --fail-at. */
#pragma once

#include "model/options.h"
#include "read/recording.h"

void diagnose_attempts(struct recording *recording);

/* Whether the value of --fail-at means this attempt's stack. */
bool attempts_is_meant(const struct attempt *attempt, const char *fail_at);

/* The first attempt that was made to fail, or NULL. */
const struct attempt *attempts_failed(const struct report *report);
