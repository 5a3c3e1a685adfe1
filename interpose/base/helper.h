/*
 * A process that shares the program's memory, but has its own stack, descriptors and signals, and
 * sends none when it ends. So neither its crash nor its children can reach the program.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    HELPER_NOT_STARTED = -1,
    HELPER_KILLED = -2,
    /* It would have to be in another namespace of pids, and might be the first there. That
     * namespace would then end with it. */
    HELPER_NOT_ALLOWED = -3,
};

/*
 * Returns work's result, which must not be negative. The calling thread must block all signals,
 * since the helper uses its thread-local storage. While it waits, it calls should_wait; false kills
 * the helper.
 */
int helper_run(int (*work)(void), bool (*should_wait)(void), bool shares_memory);

/*
 * These bracket a wait of the program's, and do nothing unless its options let it see a helper. The
 * first holds it back until there is no helper. The second is given the first's result and the pid
 * that the wait found, and says whether the wait has to be made again.
 */
uint32_t helper_before_wait(int options);
bool helper_has_disturbed_wait(int options, uint32_t before, pid_t found);
