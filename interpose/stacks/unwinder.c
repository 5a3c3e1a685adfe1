#include "stacks/unwinder.h"

#include "linker/loader.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    /* Less than the gap that the kernel leaves below the first thread's stack. */
    LARGEST_STACK = 64 << 20,
    STUCK = 1, /* in place of a return address */
};

/* The part of this thread's own stack that is known to be there. Fibers run elsewhere. */
static THREAD_LOCAL struct {
    uintptr_t low;
    uintptr_t high;
    bool is_whole;
    bool is_under_valgrind; /* valgrind would report each probe as the program's mistake */
} own;

static void explore_own_stack(uintptr_t stack_pointer)
{
    if (!own.high) {
        /* The C library keeps a thread's descriptor above its stack. */
        own.low = own.high = gettid() == getpid() ? getauxval(AT_RANDOM) : pthread_self();
        own.is_whole = own.is_under_valgrind = loader_is_under_valgrind();
    }
    while (!own.is_whole && stack_pointer < own.low && own.high - stack_pointer < LARGEST_STACK) {
        uintptr_t page = (own.low - 1) & ~(uintptr_t)(SMALLEST_PAGE - 1);
        own.is_whole = !memory_is_readable(page);
        own.low = own.is_whole ? own.low : page;
    }
}

struct walk {
    const uintptr_t *words;
    struct unwound_stack *stack;
    uintptr_t readable_page;
    uintptr_t stack_pointer;
    uintptr_t top;
    /*
     * Where each saved register lies. Most do not affect the walk, so one is read only when a rule
     * uses it as a base.
     */
    uintptr_t saved_at[SAVED_ANCHORS];
    uintptr_t goroutine_top; /* 0 unless the walk is on a goroutine's stack */
};

static bool is_on_own_stack(uintptr_t slot)
{
    return slot - own.low < own.high - own.low;
}

bool unwinder_is_own_stack(const uintptr_t *first, const uintptr_t *last)
{
    return is_on_own_stack((uintptr_t)first) && is_on_own_stack((uintptr_t)last);
}

bool unwinder_can_read(const uintptr_t *word, uintptr_t *readable_page)
{
    uintptr_t address = (uintptr_t)word;
    if (address / SMALLEST_PAGE == *readable_page || is_on_own_stack(address))
        return true;
    if (!own.is_under_valgrind && !memory_is_readable(address))
        return false;
    *readable_page = address / SMALLEST_PAGE;
    return true;
}

uintptr_t unwinder_first_page(const uintptr_t *words)
{
    return (uintptr_t)&words[RETURN_ADDRESS_WORD] / SMALLEST_PAGE;
}

/* Unwind tables can be wrong, and a fiber's first frame has no caller, so nothing is trusted. */
static inline bool read_slot(struct walk *walk, uintptr_t slot, uintptr_t *value)
{
    struct unwound_stack *stack = walk->stack;
    if (slot % sizeof *value || !slot)
        return false;
    if (UNLIKELY(!is_on_own_stack(slot))) {
        /*
         * A memo's words are probed before they are read only if the call came from another stack.
         * So a walk that starts on the thread's own stack and leaves it cannot be remembered.
         */
        stack->can_be_remembered &= !is_on_own_stack((uintptr_t)walk->words);
        if (!unwinder_can_read((const uintptr_t *)slot, &walk->readable_page))
            return stack->can_be_remembered = false;
    }
    uintptr_t offset = (slot - (uintptr_t)walk->words) / sizeof *value;
    if (offset > UINT32_MAX || offset == RETURN_ADDRESS_WORD || stack->slot_count == MAX_SLOTS_READ)
        stack->can_be_remembered = false;
    else
        stack->slots[stack->slot_count++] = (uint32_t)offset;
    *value = *(const uintptr_t *)slot;
    return true;
}

/* Returns the address of a place, or 0 if it is not in memory or cannot be found. */
static inline uintptr_t locate(struct walk *walk, struct cfi_place place)
{
    uintptr_t anchor = place.anchor == ANCHOR_FRAME_TOP ? walk->top : walk->stack_pointer;
    if (place.anchor > ANCHOR_FRAME_TOP ||
        (place.anchor < SAVED_ANCHORS && !read_slot(walk, walk->saved_at[place.anchor], &anchor)))
        return 0;
    return anchor + (uintptr_t)(intptr_t)place.offset;
}

uintptr_t unwinder_without_signature(uintptr_t return_address)
{
#ifdef __aarch64__
    register uintptr_t link __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    return link;
#else
    return return_address;
#endif
}

/* Returns the caller's address, or STUCK. */
static inline uintptr_t step(struct walk *walk, const struct known_rule *known)
{
    const struct cfi_rule *rule = &known->rule;
    if (rule->return_address.anchor > ANCHOR_FRAME_TOP)
        return STUCK;
    walk->top = locate(walk, rule->top);
    if (UNLIKELY(rule->top_is_stored) && !read_slot(walk, walk->top, &walk->top))
        return STUCK;
    /* A signal handler may run on a stack of its own. */
    if (walk->top <= walk->stack_pointer && !rule->is_signal_frame)
        return STUCK;
    if (UNLIKELY(known->is_guess)) {
        if (walk->top - walk->stack_pointer > LARGEST_GUESSED_FRAME || own.is_under_valgrind)
            return STUCK;
        walk->stack->can_be_remembered &= is_on_own_stack(walk->top);
    }
    uintptr_t address, saved_at[SAVED_ANCHORS];
    if (!read_slot(walk, locate(walk, rule->return_address), &address))
        return STUCK;
    for (size_t i = 0; i < SAVED_ANCHORS; i++)
        saved_at[i] = rule->saved[i].anchor == ANCHOR_UNCHANGED ? walk->saved_at[i]
                                                                : locate(walk, rule->saved[i]);
    for (size_t i = 0; i < SAVED_ANCHORS; i++)
        walk->saved_at[i] = saved_at[i];
    walk->stack_pointer = walk->top;
    return unwinder_without_signature(address);
}

/* Goes from runtime.asmcgocall to its caller, on the stack of the goroutine. */
static NOINLINE uintptr_t enter_goroutine(struct walk *walk, const struct known_rule *known)
{
    const struct go_switch *go = &known->go_switch;
    /* A goroutine's stack moves, and is reused by others, so this walk is never remembered. */
    walk->stack->can_be_remembered = false;
    uintptr_t goroutine, depth, low, high, address;
    /* A goroutine's record begins with the bounds of its stack. */
    if (!read_slot(walk, walk->stack_pointer + go->goroutine_at, &goroutine) ||
        !read_slot(walk, walk->stack_pointer + go->depth_at, &depth) ||
        !read_slot(walk, goroutine, &low) || !read_slot(walk, goroutine + sizeof low, &high) ||
        low >= high || depth > high - low)
        return STUCK;
    uintptr_t bottom = high - depth, slot = bottom + go->saves_frame_pointer * sizeof address;
    if (!read_slot(walk, slot, &address))
        return STUCK;
    walk->goroutine_top = high;
    walk->stack_pointer = slot + sizeof address;
    walk->saved_at[ANCHOR_FRAME_POINTER] = go->saves_frame_pointer ? bottom : 0;
    walk->saved_at[ANCHOR_BASE_POINTER] = 0;
    return address;
}

/* Every Go function that calls another keeps a frame pointer. */
static NOINLINE uintptr_t step_in_goroutine(struct walk *walk, const struct known_rule *known)
{
    uintptr_t record, address;
    if (!walk->saved_at[ANCHOR_FRAME_POINTER]) {
        size_t offset = go_switch_callers_frame(&known->image->elf, known->address + 1);
        if (!offset)
            return STUCK;
        record = walk->stack_pointer + offset;
    } else if (!read_slot(walk, walk->saved_at[ANCHOR_FRAME_POINTER], &record)) {
        return STUCK;
    }
    if (!record)
        return 0;
    if (record < walk->stack_pointer || record >= walk->goroutine_top) {
        /* The first frame of a callback leads back to the C code that made it. */
        if (!is_on_own_stack(record))
            return STUCK;
        walk->goroutine_top = 0;
    }
    if (!read_slot(walk, record + sizeof record, &address))
        return STUCK;
    walk->saved_at[ANCHOR_FRAME_POINTER] = record;
    walk->stack_pointer = record + 2 * sizeof record;
    return address;
}

static inline uintptr_t find_caller(struct walk *walk, const struct known_rule *known)
{
    if (UNLIKELY(walk->goroutine_top))
        return step_in_goroutine(walk, known);
    return UNLIKELY(known->is_go_switch) ? enter_goroutine(walk, known) : step(walk, known);
}

bool unwinder_is_under_valgrind(void)
{
    return own.is_under_valgrind;
}

bool unwinder_is_bare_signal_return(const struct image *image, uintptr_t address)
{
    /* This code puts the number of rt_sigreturn in a register, and makes the system call. */
    static const char code[] =
#ifdef __aarch64__
        "\x68\x11\x80\xd2\x01\x00\x00\xd4";
#else
        "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
#endif
    const size_t size = sizeof code - 1;
    uintptr_t page = UINTPTR_MAX;
    if (image->elf.end
            ? elf_readable_end(&image->elf, address) - address < size
            : own.is_under_valgrind || !unwinder_can_read((const uintptr_t *)address, &page) ||
                  !unwinder_can_read((const uintptr_t *)(address + size - 1), &page))
        return false;
    for (size_t i = 0; i < size; i++)
        if (((const char *)address)[i] != code[i])
            return false;
    /* On aarch64, any table that the kernel gives this code leaves out the interrupted function. */
    struct cfi_rule rule;
    bool has_table = cfi_find_rule(&image->elf, address - 1, &rule) && rule.is_signal_frame;
    return !has_table || BY_MACHINE(false, true);
}

enum walk_end unwinder_end_without_table(const struct image *image, uintptr_t inside)
{
    /*
     * Two outermost frames have no table: the dynamic linker's entry, and the one that makecontext
     * makes up, which returns to the start of a function.
     */
    struct cfi_rule rule;
    return image->elf.end && (image->elf.bias == _r_debug.r_ldbase ||
                              cfi_find_rule(&image->elf, inside + 1, &rule))
               ? WALK_END_OUTERMOST
               : WALK_END_NO_TABLE;
}

static bool is_out_of_reach(const struct walk *walk, struct cfi_place place)
{
    return place.anchor > ANCHOR_FRAME_TOP ||
           (place.anchor < SAVED_ANCHORS && !walk->saved_at[place.anchor]);
}

/* Says why the walk ended. `address` is the result of the last step. */
static enum walk_end explain_end(const struct walk *walk, const struct known_rule *known,
                                 uintptr_t address)
{
    if (walk->goroutine_top && !address)
        return WALK_END_OUTERMOST;
    if (known->end)
        return known->end;
    if (!address || known->rule.return_address.anchor == ANCHOR_UNDEFINED)
        return WALK_END_OUTERMOST;
    return is_out_of_reach(walk, known->rule.top) ||
                   is_out_of_reach(walk, known->rule.return_address)
               ? WALK_END_HARD_RULE
               : WALK_END_BAD_FRAME;
}

static NOINLINE void learn_rule(struct known_rule *known, uintptr_t address, uint32_t unloads)
{
    /* Generated code has no tables that we can find, but mostly keeps a frame pointer. */
    static const struct cfi_rule by_frame_pointer = {
        .top = {16, ANCHOR_FRAME_POINTER},
        .return_address = {-8, ANCHOR_FRAME_TOP},
        .saved = {{-16, ANCHOR_FRAME_TOP}, {0, ANCHOR_LOST}}};
    known->image = image_at(address);
    known->is_guess = !cfi_find_rule(&known->image->elf, address, &known->rule);
    known->end = WALK_END_UNKNOWN;
    known->is_go_switch =
        known->is_guess && go_switch_find(&known->image->elf, address + 1, &known->go_switch);
    if (known->is_guess) {
        known->rule = by_frame_pointer;
        if (go_switch_saves_twice(&known->image->elf, address + 1))
            known->rule.top.offset += (int32_t)sizeof address;
        known->end = (uint8_t)unwinder_end_without_table(known->image, address);
    }
    /*
     * Compiled Java and Mono's code keep no frame pointer, so stop here. The virtual machine is
     * asked for the remaining frames.
     */
    const struct image *machine = known->image->elf.end ? NULL : image_of_machine();
    if (machine && (machine->machine == MACHINE_JAVA || machine->machine == MACHINE_MONO))
        known->rule.return_address.anchor = ANCHOR_LOST;
    if (unwinder_is_bare_signal_return(known->image, address + 1)) {
        known->rule.return_address.anchor = ANCHOR_LOST;
        known->end = WALK_END_SIGNAL_FRAME;
    }
    /* Do not cache a rule for an address outside every module: one may be loaded there later. */
    known->address = known->image->elf.end ? address : 0;
    known->unloads = unloads;
}

NOINLINE void unwinder_run(struct unwinder *unwinder, const uintptr_t *words, size_t most_frames)
{
    struct unwound_stack *stack = &unwinder->stack;
    struct walk walk = {
        words, stack, unwinder_first_page(words), (uintptr_t)&words[FIRST_STACK_WORD],
        .saved_at = {(uintptr_t)&words[FRAME_POINTER_WORD], (uintptr_t)&words[BASE_POINTER_WORD]}};
    explore_own_stack((uintptr_t)words);
    stack->depth = stack->slot_count = 0;
    stack->can_be_remembered = true;
    uint32_t unloads = LOAD(image_unloads);
    bool was_interrupted = false;
    struct known_rule *known = NULL;
    uintptr_t address = words[RETURN_ADDRESS_WORD], record;
    while (address >= SMALLEST_PAGE) {
        /* Look one byte back: a call that never returns can be its function's last instruction. */
        uintptr_t inside = address - !was_interrupted;
        bool was_guessed = BY_MACHINE(false, known && known->is_guess);
        known = &unwinder->rules[mix(inside) % KNOWN_RULES];
        if (UNLIKELY(known->address != inside || known->unloads != unloads)) {
            learn_rule(known, inside, unloads);
            /* An address outside every module may have been read from beyond a fiber's stack. */
            stack->can_be_remembered &= known->address || is_on_own_stack(walk.stack_pointer);
        }
        if (was_guessed && cfi_places_frame_record(&known->rule) &&
            read_slot(&walk, walk.saved_at[ANCHOR_FRAME_POINTER], &record))
            walk.stack_pointer = cfi_stack_pointer_by_record(&known->rule, record);
        inside += known->end == WALK_END_SIGNAL_FRAME; /* no call precedes a signal's return */
        stack->frames[stack->depth++] =
            (struct unwound_frame){inside + 1, known->image, walk.stack_pointer};
        was_interrupted = known->rule.is_signal_frame;
        address = stack->depth < most_frames ? find_caller(&walk, known) : 0;
    }
    stack->end = stack->depth == most_frames ? WALK_END_DEPTH
                 : known                     ? explain_end(&walk, known, address)
                                             : WALK_END_BAD_FRAME;
}
