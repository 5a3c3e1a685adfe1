/*
 * Lists the hooked functions of the C library: those that start a child, end a process, or wait for
 * one.
 *
 * A program may use most of these names for a function or variable of its own. So each hook is
 * exported only under the C library's symbol version, and not as the default one. The dynamic
 * linker then gives us just those references that were linked against the C library.
 */
#pragma once

#ifdef __aarch64__
#define SINCE(x86_64, aarch64) aarch64
#else
#define SINCE(x86_64, aarch64) x86_64
#endif
/* clang-format off */
#define FIRST_GLIBC SINCE(GLIBC_2.2.5, GLIBC_2.17)

/* X(name, version) */
#define LIBC_HOOKS(X) \
    X(_Exit, FIRST_GLIBC) \
    X(_exit, FIRST_GLIBC) \
    X(_Fork, GLIBC_2.34) \
    X(execl, FIRST_GLIBC) \
    X(execle, FIRST_GLIBC) \
    X(execlp, FIRST_GLIBC) \
    X(execv, FIRST_GLIBC) \
    X(execve, FIRST_GLIBC) \
    X(execveat, GLIBC_2.34) \
    X(execvp, FIRST_GLIBC) \
    X(execvpe, SINCE(GLIBC_2.11, GLIBC_2.17)) \
    X(fexecve, FIRST_GLIBC) \
    X(popen, FIRST_GLIBC) \
    X(posix_spawn, SINCE(GLIBC_2.15, GLIBC_2.17)) \
    X(posix_spawnp, SINCE(GLIBC_2.15, GLIBC_2.17)) \
    X(system, FIRST_GLIBC) \
    X(wait, FIRST_GLIBC) \
    X(wait3, FIRST_GLIBC) \
    X(wait4, FIRST_GLIBC) \
    X(waitid, FIRST_GLIBC) \
    X(waitpid, FIRST_GLIBC) \
    X(wordexp, FIRST_GLIBC)

/* Older versions that behave differently: these also run a script that has no #! line. */
#ifdef __aarch64__
#define REPLACED_LIBC_HOOKS(X)
#else
#define REPLACED_LIBC_HOOKS(X) \
    X(posix_spawn, FIRST_GLIBC) \
    X(posix_spawnp, FIRST_GLIBC)
#endif
/* clang-format on */

#ifndef __ASSEMBLER__

#include "base/old_systems.h"
#include "linker/elf_image.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#define DECLARE_HOOK(name, version) __typeof__(name) hook_##name;
LIBC_HOOKS(DECLARE_HOOK)
#define DECLARE_REPLACED_HOOK(name, version) __typeof__(name) hook_replaced_##name;
REPLACED_LIBC_HOOKS(DECLARE_REPLACED_HOOK)

/*
 * The function that a hook passes its call on to. The lookup ends among the objects that came with
 * the program, so it is safe in a signal handler.
 */
#define NEXT(name) ((__typeof__(name) *)elf_find_system_function(#name))

/*
 * The entry code for exit calls this with the lowest address of the caller's saved registers and
 * live frames. Returns where to jump.
 */
void *route_exit(uintptr_t live_stack);

#endif
