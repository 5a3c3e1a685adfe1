#include "process/hip_failure.h"

/*
 * When an allocation fails, HIP has already stored the null pointer in the output. It leaves other
 * outputs alone.
 */
static void clear_pointer(const struct call *call)
{
    const struct api_function *function = call->function;
    for (unsigned e = function->before_count; e < function->effect_count; e++) {
        const struct effect *effect = &function->effects[e];
        if (effect->type == TYPE_hipMemory && function->bytes_word != NO_WORD &&
            call->words[effect->word])
            *(void **)call->words[effect->word] = NULL;
    }
}

/*
 * HIP has no function that sets the last error, and releases differ in how long that error lasts.
 * So this causes a real error, by asking for more memory than any device has, which the runtime
 * refuses without trying. Unlike hipMalloc, hipExtMallocWithFlags does not spoil a stream capture
 * that is under way.
 */
static void set_last_error(const struct call *call)
{
    int (*allocate)(void **pointer, size_t size, unsigned flags) =
        elf_find_function(&call->target->provider->elf, "hipExtMallocWithFlags");
    void *unused = NULL;
    if (allocate)
        allocate(&unused, SIZE_MAX / 2, 0);
}

COLD void hip_failure_imitate(const struct call *call)
{
    set_last_error(call);
    clear_pointer(call);
}
