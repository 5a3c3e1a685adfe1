/*
 * The recorder's own unwinder. It walks the calling thread's stack quickly, and notes which words
 * it read, for stack_memo.h. It knows the rules that compilers write for ordinary functions, and
 * reports when it meets any other kind.
 */
#pragma once

#include "common/ledger_format.h"
#include "common/option_table.h"
#include "linker/image.h"
#include "stacks/cfi.h"
#include "stacks/go_switch.h"

enum {
    /* One more than is kept, to tell whether a stack was cut short. */
    MAX_UNWOUND = MAX_STACK_DEPTH + 1,
    /* For each frame: its return address, its stored top, and two saved registers. */
    MAX_SLOTS_READ = 4 * MAX_UNWOUND,
    KNOWN_RULES = 1024,
    SMALLEST_PAGE = 4096,
    LARGEST_GUESSED_FRAME = 1 << 20,
};

struct unwound_stack {
    size_t depth;
    enum walk_end end;
    struct unwound_frame {
        uintptr_t address; /* address - 1 lies in the call, or in the interrupted instruction */
        struct image *image;
        uintptr_t stack_pointer;
    } frames[MAX_UNWOUND];
    /* The words that the unwinder read, in that order, as offsets from the call's words. */
    uint32_t slot_count;
    uint32_t slots[MAX_SLOTS_READ];
    /*
     * Whether the stack may be remembered: each slot can be read again later, provided that the
     * slots before it still have the same values.
     */
    bool can_be_remembered;
};

struct unwinder {
    struct unwound_stack stack;
    struct known_rule {
        uintptr_t address;
        struct image *image;
        uint32_t unloads;
        struct cfi_rule rule;
        bool is_guess;
        uint8_t end; /* the walk_end to report if the walk stops at this frame, or 0 */
        bool is_go_switch;
        struct go_switch go_switch;
    } rules[KNOWN_RULES];
};

/* Fills unwinder->stack, starting at the caller of the call that `words` belong to. */
void unwinder_run(struct unwinder *unwinder, const uintptr_t *words, size_t most_frames);

/* Whether these words, and all between, are known to lie on the thread's own stack. */
bool unwinder_is_own_stack(const uintptr_t *first, const uintptr_t *last);

/*
 * Whether a word can be read now. Outside the thread's own stack this asks the kernel, once for
 * each page. Set *readable_page from unwinder_first_page, and keep it from one word to the next.
 */
bool unwinder_can_read(const uintptr_t *word, uintptr_t *readable_page);
uintptr_t unwinder_first_page(const uintptr_t *words);

/* The answer is valid only once this thread has walked its stack. */
bool unwinder_is_under_valgrind(void);

/* Whether the code at a return address ends a signal handler, and has no table that says so. */
bool unwinder_is_bare_signal_return(const struct image *image, uintptr_t address);

/* Why a walk ends at an instruction that has neither a table nor a frame pointer. */
enum walk_end unwinder_end_without_table(const struct image *image, uintptr_t inside);

uintptr_t unwinder_without_signature(uintptr_t return_address);
