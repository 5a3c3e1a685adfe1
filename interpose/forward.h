/* Passes a call's arguments on to the function that it was meant for. */
#pragma once

#include "binding.h"

uintptr_t call_forward(const struct binding *binding, const uintptr_t *words);
