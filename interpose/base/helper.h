/*
 * Runs a function in a helper process. The helper can share the program's memory, but has its own
 * stack, descriptors and signals, and sends no signal when it ends. So neither its crash nor its
 * children can affect the program.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    HELPER_STACK_SIZE = 256 << 10
};

enum {
    HELPER_NOT_STARTED = -1,
    HELPER_KILLED = -2,
    /*
     * The helper would have to start in another namespace of pids, and might be the first process
     * there. That namespace would then end with the helper.
     */
    HELPER_NOT_ALLOWED = -3,
};

/*
 * Runs `work` in a helper, and returns its result, which must not be negative. The calling thread
 * must block all signals, since the helper uses that thread's thread-local storage. While the
 * thread waits, it keeps calling should_wait, and kills the helper if that returns false. `stack`
 * has HELPER_STACK_SIZE bytes. If it is NULL, the helper is not started.
 */
int helper_run(int (*work)(void), void *stack, bool (*should_wait)(void), bool shares_memory);

/*
 * These bracket a wait call of the program's, and do nothing unless its options let it see a
 * helper. helper_before_wait blocks until there is no helper. helper_has_disturbed_wait takes that
 * function's result and the pid that the wait found, and says whether the wait must be made again.
 */
uint32_t helper_before_wait(int options);
bool helper_has_disturbed_wait(int options, uint32_t before, pid_t found);
