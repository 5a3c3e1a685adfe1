/* A range of addresses, from its start up to but not including its end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct span {
    uintptr_t start;
    uintptr_t end;
};

static inline bool span_holds(struct span span, uintptr_t address)
{
    return address - span.start < span.end - span.start;
}
