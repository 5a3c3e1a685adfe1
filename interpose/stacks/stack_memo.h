/*
 * Recognises a stack that this thread has seen before, without unwinding it.
 *
 * An unwinder's result is decided by the stack pointer and by the words that it reads: each return
 * address, and the saved frame pointer of any frame whose size can vary. A memo lists those words.
 * If all still hold their values, unwinding would give the same frames. They are compared from the
 * inside out, so each address is known to be on the stack before it is read. Nothing says where a
 * fiber's stack ends, and the memory beyond may be unmapped later, so there each page is probed.
 *
 * Stacks that share their inner frames form a tree: the first word that differs, with its value,
 * leads to another memo, in which the comparison goes on. Each such step is a branch that the
 * processor cannot predict, so in a large tree the words at which it forks are hashed for a guess
 * first.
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

enum {
    MOST_FORKS = 11
};

/* Of a tree: the slots at which it forks, and how many checks precede the first. */
struct memo_forks {
    uint32_t shared;
    uint16_t count;
    uint16_t farthest;
    uint16_t offsets[MOST_FORKS];
};

/* Room for what was last done from a stack, which saves looking it up. It starts as zeros. */
struct stack_hint {
    void *subject;
    ledger_ref ref;
    uint32_t era;
};

struct memo {
    struct ledger_stack *stack;
    struct stack_hint hint;
    uint32_t root;   /* its offset in the arena */
    uint32_t forks;  /* likewise; 0 but for the root of a tree */
    uint16_t shared; /* checks that precede its own, and are the first of its root's */
    uint16_t known;  /* of its own, those that the way here through the tree has passed */
    uint16_t count;
    bool is_in_script;
    bool is_off_stack; /* the call came from a fiber, or from a signal handler's own stack */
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
    uint32_t *guesses; /* as many as links */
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
struct memo *memo_recall(const struct memo_store *store, const uintptr_t *words, uint32_t context);

/* Called with each freshly unwound stack. Memorises those that keep coming back. */
void memo_consider(struct memo_store *store, const uintptr_t *words, uint32_t context,
                   struct ledger_stack *stack, const struct unwound_stack *unwound);
