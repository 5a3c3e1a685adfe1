/* Tells whether an API's runtime has shut down or been unloaded, which makes a release too late. */
#pragma once

#include "calls/call.h"

/* Quirks call this for a runtime that crashes on a late release, instead of returning an error. */
void runtime_set_shut_down(unsigned api, bool is_shut_down);
bool runtime_is_shut_down(unsigned api);
bool runtime_is_gone(const struct target *target);
bool runtime_says_it_is_gone(const struct call *call);
