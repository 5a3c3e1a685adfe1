/* Stacks that a program makes for itself. */
#pragma once

#include "check.h"

#include <sys/mman.h>

/* Returns the lowest address of the stack. The page below it faults. */
static inline char *stack_make(size_t size)
{
    const size_t guard = 4096;
    char *memory = (char *)mmap(NULL, size + guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + guard, size, PROT_READ | PROT_WRITE));
    return memory + guard;
}

/*
 * The unwind table of this function knows nothing of the switch. Where it is optimised, an unwinder
 * therefore looks for its caller just beyond the top of the other stack.
 */
static __attribute__((noinline, unused)) void stack_call_on(void *top, void (*function)(void))
{
#ifdef __x86_64__
    __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call *%1; mov %%rbx, %%rsp"
                     : "+D"(top), "+S"(function)
                     :
                     : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "memory");
#else
    function();
#endif
}
