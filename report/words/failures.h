/* Words the headline that says what one failure under `inject` causes. */
#pragma once

#include "words/failure_folds.h"

/* "if clCreateBuffer at pool.c:41 fails, 2 cl_mem from pool.c:39 and 40 are leaked" */
const char *failures_headline(const struct failure_fold *fold);
