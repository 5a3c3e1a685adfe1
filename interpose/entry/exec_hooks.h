/* Notices commands that are started in a way that leaves them out of the run. */
#pragma once

#define NO_ARGUMENT 0xff
#define AFTER_LIST 0xfe /* follows the null pointer that ends the arguments */

#define SHELL_LINE 0xfd /* the first argument is for the shell */
#define IN_LIST 0xfc    /* the arguments follow the command one by one */

/* X(name, which argument names the command, has its arguments, is the environment; uses PATH) */
#define EXEC_FUNCTIONS(X)                             \
    X(execl, 0, IN_LIST, NO_ARGUMENT, 0)              \
    X(execle, 0, IN_LIST, AFTER_LIST, 0)              \
    X(execlp, 0, IN_LIST, NO_ARGUMENT, 1)             \
    X(execv, 0, 1, NO_ARGUMENT, 0)                    \
    X(execve, 0, 1, 2, 0)                             \
    X(execveat, 1, 2, 3, 0)                           \
    X(execvp, 0, 1, NO_ARGUMENT, 1)                   \
    X(execvpe, 0, 1, 2, 1)                            \
    X(fexecve, NO_ARGUMENT, 1, 2, 0)                  \
    X(popen, SHELL_LINE, SHELL_LINE, NO_ARGUMENT, 0)  \
    X(system, SHELL_LINE, SHELL_LINE, NO_ARGUMENT, 0) \
    X(posix_spawn, 1, 4, 5, 0)                        \
    X(posix_spawnp, 1, 4, 5, 1)

#ifndef __ASSEMBLER__

#include <stdint.h>

/* Called by the entry code, with the function's place in the list. Returns where to jump. */
void *route_exec(const uintptr_t *words, uint32_t number);

/* Likewise for exit, with the lowest address of the caller's saved registers and live frames. */
void *route_exit(uintptr_t live_stack);

#endif
