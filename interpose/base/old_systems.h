/* Supplies what is missing from glibc 2.28, Linux 4.18 and gcc 8, the oldest supported versions. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An older kernel answers ENOSYS. The number is the same on every architecture. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

#if !__GLIBC_PREREQ(2, 30)
static inline pid_t gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}
#endif

/*
 * These are hooked even where the build's glibc lacks them, since the program may run with a later
 * glibc.
 */
#if !__GLIBC_PREREQ(2, 34)
pid_t _Fork(void);
int execveat(int folder, const char *file, char *const arguments[], char *const environment[],
             int flags);
#endif

/* On x86-64, gcc has the built-in function only since version 11. */
static inline uintptr_t thread_pointer(void)
{
#ifdef __x86_64__
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
#else
    return (uintptr_t)__builtin_thread_pointer();
#endif
}
