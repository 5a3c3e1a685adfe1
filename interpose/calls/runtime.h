/* Whether an API's runtime is still there to take a release. */
#pragma once

#include "calls/call.h"

/* For a runtime that crashes on a late release, rather than say so in its status. */
void runtime_set_shut_down(unsigned api, bool is_shut_down);
bool runtime_is_shut_down(unsigned api);
bool runtime_is_gone(const struct target *target);
bool runtime_says_it_is_gone(const struct call *call);
