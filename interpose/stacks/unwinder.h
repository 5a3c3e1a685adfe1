/*
 * Walks the calling thread's stack quickly, and notes the words that decided it. It reads the rules
 * that compilers write for ordinary functions, and says so when it meets another.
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
    /* A frame's return address, stored top and two anchors */
    MAX_SLOTS_READ = 4 * MAX_UNWOUND,
    KNOWN_RULES = 1024,
    SMALLEST_PAGE = 4096,
    LARGEST_GUESSED_FRAME = 1 << 20,
};

struct unwound_stack {
    size_t depth;
    enum walk_end end;
    struct unwound_frame {
        uintptr_t address; /* one byte back lies in the call, or in what a signal interrupted */
        struct image *image;
        uintptr_t stack_pointer;
    } frames[MAX_UNWOUND];
    /* The words that decided it, in the order read, as offsets from the call's words. */
    uint32_t slot_count;
    uint32_t slots[MAX_SLOTS_READ];
    bool slots_are_lasting; /* each can be read whenever those before it have the same values */
};

struct unwinder {
    struct unwound_stack stack;
    struct known_rule {
        uintptr_t address;
        struct image *image;
        uint32_t unloads;
        struct cfi_rule rule;
        bool is_guess;
        uint8_t end; /* why a walk ends that cannot leave this frame, if that is known already */
        bool is_go_switch;
        struct go_switch go_switch;
    } rules[KNOWN_RULES];
};

/* Fills unwinder->stack, from the caller of the call that has these words. */
void unwinder_run(struct unwinder *unwinder, const uintptr_t *words, size_t most_frames);

/* Whether these words, and all between, are known to lie on the thread's own stack. */
bool unwinder_is_own_stack(const uintptr_t *first, const uintptr_t *last);

/*
 * Whether a word can be read now. Off the thread's own stack the kernel is asked, once for each
 * page: *readable_page starts as unwinder_first_page, and is kept from one word to the next.
 */
bool unwinder_can_read(const uintptr_t *word, uintptr_t *readable_page);
uintptr_t unwinder_first_page(const uintptr_t *words);

/* Known once this thread has walked its stack. */
bool unwinder_is_under_valgrind(void);

/* Whether the code at a return address ends a signal handler, and has no table that says so. */
bool unwinder_is_bare_signal_return(const struct image *image, uintptr_t address);

/* Why a walk ends at an instruction that has neither a table nor a frame pointer. */
enum walk_end unwinder_end_without_table(const struct image *image, uintptr_t inside);

uintptr_t unwinder_without_signature(uintptr_t return_address);
