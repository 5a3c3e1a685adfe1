/*
 * Recognises a stack that this thread has seen before, without unwinding it.
 *
 * An unwinder's result is decided by the stack pointer and by the words that it reads: each return
 * address, and the saved frame pointer of any frame whose size can vary. A memo lists those words.
 * If all still hold their values, unwinding would give the same frames. They are compared from the
 * inside out, so each address is known to be on the stack before it is read.
 *
 * Stacks that share their inner frames form a tree: the first word that differs, with its value,
 * leads to the memo of what remains.
 *
 * Without it, a call from 24 frames down costs about seven times as much.
 */
#pragma once

#include "common/ledger_format.h"
#include "stacks/unwinder.h"

struct __attribute__((packed, aligned(4))) memo_check {
    uintptr_t value;
    uint32_t offset; /* of its slot, from the call's words */
};

struct memo {
    struct ledger_stack *stack;
    /* The last expects a wrong return address for the call itself, so it ends every comparison. */
    struct memo_check checks[];
};

struct memo_link {
    uintptr_t from; /* the check that differed within its memo; for a root, the call's words */
    uintptr_t value;
    uint32_t context;
    uint32_t memo; /* its offset in the arena; 0 for an unused link */
};

struct memo_store {
    struct memo_link *links;
    char *arena;
    uint32_t link_mask;
    uint32_t link_count;
    uint32_t arena_size;
    uint32_t arena_used;
    uint32_t unloads;
    uint32_t overflows;
    uint16_t sightings[1024];
};

/* context is whatever else decides the stack's record, such as the function called. */
struct ledger_stack *memo_recall(const struct memo_store *store, const uintptr_t *words,
                                 uint32_t context);

/* Called with each freshly unwound stack. Memorises those that keep coming back. */
void memo_consider(struct memo_store *store, const uintptr_t *words, uint32_t context,
                   struct ledger_stack *stack, const struct unwound_stack *unwound);
