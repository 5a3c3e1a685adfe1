/* What a failure caused: the findings of its run, less those of the normal run. */
#pragma once

#include "diagnose/inject/trial.h"

/* Adds the findings, or counts the run as one that was not tried or that gave up. */
void consequences_add(struct report *result, struct trial normal, struct trial failing,
                      struct failure *failure);
