#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef REPAIRED
#define REPAIRED 0
#endif

static inline void check_status(long status, const char *what, int line)
{
    if (status != 0) {
        fprintf(stderr, "line %d: %s gave %ld\n", line, what, status);
        exit(2);
    }
}

#define CHECK(call) check_status((long)(call), #call, __LINE__)
#define REQUIRE(condition) check_status(!(condition), #condition, __LINE__)
