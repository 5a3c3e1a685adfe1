/* How the entry code, in assembly, lays out a call's arguments and registers as an array. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#define BY_MACHINE(x86_64, aarch64) (x86_64)
#elif defined(__aarch64__)
#define BY_MACHINE(x86_64, aarch64) (aarch64)
#else
#error "the recorder has entry code for x86-64 and aarch64 only"
#endif

/*
 * A call's words are, in order: the argument registers, the registers that the caller's frame may
 * be addressed from, the return address, and the arguments on the stack.
 */
enum {
    REGISTER_WORDS = BY_MACHINE(6, 8),
    R12_WORD = REGISTER_WORDS,                             /* r12 to r15; only on x86-64 */
    BASE_POINTER_WORD = REGISTER_WORDS + BY_MACHINE(5, 1), /* after a word of padding */
    FRAME_POINTER_WORD,
    RETURN_ADDRESS_WORD,
    FIRST_STACK_WORD,
    RESULT_WORD = 0xfe,
    NO_WORD = 0xff,
};

/* The n-th argument of a function that takes no structure by value. */
static inline uintptr_t words_argument(const uintptr_t *words, unsigned n)
{
    return words[n < REGISTER_WORDS ? n : n - REGISTER_WORDS + FIRST_STACK_WORD];
}
