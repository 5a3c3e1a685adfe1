#include "forward.h"

typedef uintptr_t word;

#ifdef __aarch64__
#define REGISTERS(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6], (w)[7]
#else
#define REGISTERS(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5]
#endif

/* Surplus arguments are harmless, but reading past the real ones could leave the stack. */
static inline word stack_word(const struct binding *binding, const word *w, unsigned i)
{
    return i < binding->function->stack_words ? w[FIRST_STACK_WORD + i] : 0;
}

static SELDOM uintptr_t forward_with_many(const struct binding *binding, const word *w)
{
    word s[26];
    for (unsigned i = 0; i < COUNT_OF(s); i++)
        s[i] = stack_word(binding, w, i);
    return ((word(*)(word, ...))binding->target)(REGISTERS(w), s[0], s[1], s[2], s[3], s[4], s[5],
                                                 s[6], s[7], s[8], s[9], s[10], s[11], s[12], s[13],
                                                 s[14], s[15], s[16], s[17], s[18], s[19], s[20],
                                                 s[21], s[22], s[23], s[24], s[25]);
}

uintptr_t call_forward(const struct binding *binding, const word *w)
{
    word (*target)(word, ...) = binding->target;
    if (!binding->function->stack_words)
        return target(REGISTERS(w));
    /* Enough for the usual enqueues. */
    if (binding->function->stack_words <= 4)
        return target(REGISTERS(w), stack_word(binding, w, 0), stack_word(binding, w, 1),
                      stack_word(binding, w, 2), stack_word(binding, w, 3));
    return forward_with_many(binding, w);
}
