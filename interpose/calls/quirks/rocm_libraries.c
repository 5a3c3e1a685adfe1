/* Quirks for hipFFT and MIOpen, whose handles or counts have widths that tables cannot describe. */
#include "calls/quirk.h"
#include "handles/handle.h"

#include <string.h>

static THREAD_LOCAL bool imports_rocfft;

static void note_import(const struct elf_image *image, const struct elf_import *import)
{
    (void)image;
    imports_rocfft |= strcmp(import->name, "rocfft_plan_destroy") == 0;
}

/* Where hipFFT is built on cuFFT, not rocFFT, a plan is a 32-bit number rather than a pointer. */
static bool plans_are_pointers(const struct call *call)
{
    imports_rocfft = false;
    elf_visit_imports(&call->target->provider->elf, true, note_import);
    return imports_rocfft;
}

void hipfft_create(struct call *call)
{
    static const struct effect create = {.kind = EFFECT_NEW, .type = TYPE_hipfftHandle};
    if (!call->succeeded)
        return;
    const void *output = (const void *)call_argument(call, 0);
    uintptr_t plan =
        plans_are_pointers(call) ? *(const uintptr_t *)output : *(const uint32_t *)output;
    if (plan)
        handle_create(&call->operation, &create, plan);
}

void hipfft_destroy(struct call *call)
{
    uintptr_t word = call_argument(call, 0),
              plan = plans_are_pointers(call) ? word : (uint32_t)word;
    if (plan)
        quirk_release_implied(call, TYPE_hipfftHandle, plan);
}

/* This function's count of solutions is a size_t, whereas a table's `written` has 32 bits. */
void miopen_find_solutions(struct call *call)
{
    static const struct effect create = {.kind = EFFECT_NEW, .type = TYPE_miopenDescriptor};
    const uintptr_t *solutions = (const uintptr_t *)call_argument(call, 3);
    const size_t *count = (const size_t *)call_argument(call, 4);
    for (size_t i = 0; call->succeeded && count && i < *count; i++)
        handle_create(&call->operation, &create, solutions[i]);
}
