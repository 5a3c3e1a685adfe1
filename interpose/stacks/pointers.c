#include "stacks/pointers.h"

#include "linker/loader.h"

static PER_PROCESS uint32_t kept;

/*
 * Ledgers get shared, and must not hold the program's data. So keep only what looks like a pointer.
 */
static uint64_t only_address(uintptr_t value)
{
    return value % sizeof value == 0 && value >> 16 && !(value >> 47) ? value : 0;
}

COLD void pointers_copy_call(struct ledger_call *call, const uintptr_t *words,
                             const struct unwound_stack *unwound)
{
    if (BY_MACHINE(loader_is_under_valgrind(), true))
        return;
    uintptr_t end = 0, readable_page = unwinder_first_page(words);
    for (size_t i = 0; i < CALL_FRAMES && i < unwound->depth; i++) {
        call->frames[i].return_address = unwound->frames[i].address;
        call->frames[i].stack_pointer = end =
            i ? unwound->frames[i].stack_pointer : (uintptr_t)&words[FIRST_STACK_WORD];
    }
    call->start = (uintptr_t)words;
    for (size_t i = 0; i < CALL_WORDS && (uintptr_t)&words[i] < end &&
                       unwinder_can_read(&words[i], &readable_page);
         i++)
        call->words[i] = only_address(words[i]);
}

NOINLINE ledger_ref pointers_keep(ledger_ref stack, const uintptr_t *words,
                                  const struct unwound_stack *unwound)
{
    /* valgrind would report the reading of slots that the program has not written. */
    static PER_PROCESS uint8_t is_unsafe;
    if (!LOAD(kept))
        STORE(is_unsafe, BY_MACHINE(loader_is_under_valgrind(), true));
    if (LOAD(is_unsafe) || unwound->depth < 2)
        return 0;
    const uintptr_t *start = &words[FIRST_STACK_WORD];
    uint32_t ends[POINTER_FRAMES] = {0};
    for (size_t i = 0; i < POINTER_FRAMES && i + 1 < unwound->depth; i++) {
        uintptr_t end = unwound->frames[i + 1].stack_pointer - (uintptr_t)start;
        if (end > UINT32_MAX)
            break;
        ends[i] = (uint32_t)end;
    }
    size_t size = ends[2] ? ends[2] : ends[1] ? ends[1] : ends[0];
    size_t count = size / sizeof *start < POINTER_WORDS ? size / sizeof *start : POINTER_WORDS;
    if (!count || !memory_is_readable((uintptr_t)&start[count - 1]))
        return 0;
    ledger_ref ref = ledger_allocate(NULL, sizeof(struct ledger_pointers) + count * sizeof *start);
    if (!ref)
        return 0;
    struct ledger_pointers *record = ledger_at(ref);
    record->stack = stack;
    record->order = ADD(kept, 1);
    record->stack_pointer = (uintptr_t)start;
    for (size_t i = 0; i < POINTER_FRAMES; i++)
        record->frame_ends[i] = ends[i];
    for (size_t i = 0; i < POINTER_REGISTERS; i++)
        record->registers[i] =
            only_address(words[i < 2 ? BASE_POINTER_WORD + i : R12_WORD + i - 2]);
    for (size_t i = 0; i < count; i++)
        record->words[i] = only_address(start[i]);
    ledger_publish(&record->head, LEDGER_POINTERS, (unsigned)count);
    return ref;
}
