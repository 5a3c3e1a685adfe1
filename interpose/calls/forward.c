#include "calls/forward.h"

typedef uintptr_t word;

#ifdef __aarch64__
#define REGISTERS(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6], (w)[7]
#else
#define REGISTERS(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5]
#endif

/* Passing surplus arguments is harmless, but reading past the real ones could run off the stack. */
static inline word stack_word(const struct target *target, const word *w, unsigned i)
{
    return i < target->function->stack_words ? w[FIRST_STACK_WORD + i] : 0;
}

static NOINLINE uintptr_t forward_with_many(const struct target *target, const word *w)
{
    word s[26];
    for (unsigned i = 0; i < COUNT_OF(s); i++)
        s[i] = stack_word(target, w, i);
    return ((word(*)(word, ...))target->address)(REGISTERS(w), s[0], s[1], s[2], s[3], s[4], s[5],
                                                 s[6], s[7], s[8], s[9], s[10], s[11], s[12], s[13],
                                                 s[14], s[15], s[16], s[17], s[18], s[19], s[20],
                                                 s[21], s[22], s[23], s[24], s[25]);
}

uintptr_t forward(const struct target *target, const word *w)
{
    word (*next)(word, ...) = target->address;
    if (!target->function->stack_words)
        return next(REGISTERS(w));
    /* Four words on the stack are enough for the usual enqueue calls. */
    if (target->function->stack_words <= 4)
        return next(REGISTERS(w), stack_word(target, w, 0), stack_word(target, w, 1),
                    stack_word(target, w, 2), stack_word(target, w, 3));
    return forward_with_many(target, w);
}

bool target_is_unloaded(const struct target *target)
{
    /* Looking the address up revives an image that has been loaded again in the same place. */
    return UNLIKELY(LOAD(target->provider->unloaded)) &&
           !image_implements(image_at((uintptr_t)target->address), target->function->api);
}
