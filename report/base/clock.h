/* Reads one of the system's clocks. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    NS_PER_MS = 1000000
};

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_ms(clockid_t clock)
{
    return clock_ns(clock) / NS_PER_MS;
}
