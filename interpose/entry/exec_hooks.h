/* Notices commands that are started in an environment which leaves them out of the run. */
#pragma once

#define NO_ARGUMENT 0xff
#define AFTER_LIST 0xfe /* follows the null pointer that ends the arguments */

/* X(name, which argument names the command, which is the environment) */
#define EXEC_FUNCTIONS(X)               \
    X(execl, 0, NO_ARGUMENT)            \
    X(execle, 0, AFTER_LIST)            \
    X(execlp, 0, NO_ARGUMENT)           \
    X(execv, 0, NO_ARGUMENT)            \
    X(execve, 0, 2)                     \
    X(execveat, 1, 3)                   \
    X(execvp, 0, NO_ARGUMENT)           \
    X(execvpe, 0, 2)                    \
    X(fexecve, NO_ARGUMENT, 2)          \
    X(popen, NO_ARGUMENT, NO_ARGUMENT)  \
    X(system, NO_ARGUMENT, NO_ARGUMENT) \
    X(posix_spawn, 1, 5)                \
    X(posix_spawnp, 1, 5)

#ifndef __ASSEMBLER__

#include <stdint.h>

/* Called by the entry code, with the function's place in the list. Returns where to jump. */
void *route_exec(const uintptr_t *words, uint32_t number);

/* Likewise for exit, with the lowest address of the caller's saved registers and live frames. */
void *route_exit(uintptr_t live_stack);

#endif
