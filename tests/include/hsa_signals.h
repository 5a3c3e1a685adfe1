/* Signals, for the programs and stand-ins that use HSA beside or beneath OpenCL. */
#pragma once

#include "check.h"

#include <hsa/hsa.h>

#define NEW_SIGNAL(signal) CHECK(hsa_signal_create(1, 0, NULL, signal))

/* These are in drivers/hsa_helper.c. */
void helper_make_signal(void);
void helper_call(void (*function)(void));
