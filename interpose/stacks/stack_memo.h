/*
 * Recognises a stack that this thread has seen before, without unwinding it. Without this, a call
 * from 24 frames down costs about seven times as much.
 *
 * An unwinder's result is decided by the stack pointer and by the words that it reads: each return
 * address, and the saved frame pointer of any frame whose size can vary. A memo has a check for
 * each of those words: its place on the stack (its slot) and its value. If all checks pass,
 * unwinding would give the same frames. They are made from the innermost frame outwards, so each
 * address is known to be on the stack before it is read. Nothing says where a fiber's stack ends,
 * and the memory beyond may be unmapped later, so on a fiber each page is probed.
 *
 * The memos of stacks that share their inner frames form a tree. The first check that fails, with
 * the value that it found, leads to another memo, where the checks go on. Each such fork is a
 * branch that the processor cannot predict. So the words at all of a tree's forks are hashed first,
 * to guess the right memo in one step.
 */
#pragma once

#include "common/ledger_format.h"
#include "stacks/unwinder.h"

struct __attribute__((packed, aligned(4))) memo_check {
    uintptr_t value;
    uint32_t offset; /* of the word to compare, in words from the call's `words` */
};

enum {
    MOST_FORKS = 11
};

/* The slots at which a tree forks. `shared` is how many checks precede the first fork. */
struct memo_forks {
    uint32_t shared;
    uint16_t count;
    uint16_t farthest;
    uint16_t offsets[MOST_FORKS];
};

/*
 * Here handles/ caches the record that it last used for this stack, to save looking it up. It
 * starts as zeros.
 */
struct stack_hint {
    void *subject;
    ledger_ref ref;
    uint32_t era;
};

struct memo {
    struct ledger_stack *stack;
    struct stack_hint hint;
    uint32_t root;   /* the offset in the arena of its tree's root */
    uint32_t forks;  /* the offset of its memo_forks; 0 unless it is the root of a tree */
    uint16_t shared; /* how many of the root's first checks come before this memo's own */
    uint16_t known;  /* how many of its own checks have passed on the way here through the tree */
    uint16_t count;
    bool is_in_script;
    bool is_off_stack; /* the call came from a fiber, or from a signal handler's own stack */
    struct memo_check checks[];
};

struct memo_link {
    uintptr_t from; /* the address of the check that failed; for a root, of the call's words */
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

/*
 * Returns the memo that matches the current stack, or NULL. `context` stands for whatever else
 * decides the stack's record, such as the function called.
 */
struct memo *memo_recall(const struct memo_store *store, const uintptr_t *words, uint32_t context);

/* Called with each freshly unwound stack. Memorises those that keep coming back. */
void memo_consider(struct memo_store *store, const uintptr_t *words, uint32_t context,
                   struct ledger_stack *stack, const struct unwound_stack *unwound);
