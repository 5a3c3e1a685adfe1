/* Lists the processes of this machine, and reads what /proc says of each. */
#pragma once

#include "base/memory.h"

struct running_process {
    int32_t pid;
    int32_t parent; /* 0 for init */
    const char *name;
    uint64_t started; /* in clock ticks since the machine started */
};

typedef LIST(int32_t) pid_list;

pid_list running_list(void);

/* A process that is gone has an empty name, and zeros for the rest. */
struct running_process running_read(int32_t pid);
