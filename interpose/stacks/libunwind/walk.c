/*
 * libunwind is given one frame at a time, with that frame's registers, and only frames that have an
 * unwind table. What it does without a table differs between its releases, and is often wrong: on
 * x86-64 it then recognises no signal frame, and release 1.6 loses the stack pointer.
 */
#include "stacks/libunwind/walk.h"

#include "base/words.h"
#include "stacks/libunwind/copy.h"

#include <signal.h>
#include <ucontext.h>

/* libunwind numbers registers as DWARF does. */
enum {
    REGISTER_PROGRAM_COUNTER = BY_MACHINE(16, 32),
    REGISTER_R12 = 12,

    FORMAT_REMOTE_TABLE = 2,
    /* An expression in a table can loop, and each of its operations is a read. */
    MOST_READS_IN_A_STEP = 1 << 18,
};

#define BIT(number) (UINT64_C(1) << (number))
/* The callee-saved registers, and the stack pointer. */
#define KEPT_REGISTERS BY_MACHINE(UINT64_C(0xf0c8), UINT64_C(0xbff80000))

struct registers {
    uintptr_t values[REGISTER_PROGRAM_COUNTER + 1];
    uint64_t known;
    bool was_interrupted;
};

struct request {
    const uintptr_t *words;
    size_t most_frames;
    walk_visitor *visit;
    void *data;
};

struct walk {
    struct libunwind_copy *copy;
    struct image *image;
    struct registers now;
    uintptr_t readable_page;
    uint32_t reads;
    bool lacks_table;
    bool met_bad_address;
};

static void set(struct registers *registers, int number, uintptr_t value)
{
    registers->values[number] = value;
    registers->known |= BIT(number);
}

/* An address inside the frame's current instruction, which is a call unless a signal came. */
static uintptr_t inside(const struct registers *registers)
{
    return registers->values[REGISTER_PROGRAM_COUNTER] - !registers->was_interrupted;
}

static bool read_word(struct walk *walk, uintptr_t address, uintptr_t *value)
{
    typedef uintptr_t unaligned_word __attribute__((aligned(1)));
    const struct elf_image *elf = &walk->image->elf;
    bool is_in_image =
        elf_contains(elf, address) && elf_readable_end(elf, address) - address >= sizeof *value;
    if (!is_in_image && !(unwinder_can_read((const uintptr_t *)address, &walk->readable_page) &&
                          unwinder_can_read((const uintptr_t *)(address + sizeof *value - 1),
                                            &walk->readable_page))) {
        walk->met_bad_address = true;
        return false;
    }
    *value = *(const unaligned_word *)address;
    return true;
}

static int access_memory(void *space, uintptr_t address, uintptr_t *value, int writes, void *data)
{
    (void)space;
    struct walk *walk = data;
    return !writes && ++walk->reads < MOST_READS_IN_A_STEP && read_word(walk, address, value)
               ? 0
               : UNW_INVALID;
}

static int access_register(void *space, int number, uintptr_t *value, int writes, void *data)
{
    (void)space;
    const struct registers *now = &((struct walk *)data)->now;
    if (writes || number < 0 || number > REGISTER_PROGRAM_COUNTER || !(now->known & BIT(number)))
        return UNW_BAD_REGISTER;
    *value = number == REGISTER_PROGRAM_COUNTER ? inside(now) : now->values[number];
    return 0;
}

static int access_float(void *space, int number, void *value, int writes, void *walk)
{
    (void)space, (void)number, (void)value, (void)writes, (void)walk;
    return UNW_BAD_REGISTER;
}

static int find_procedure(void *space, uintptr_t address, void *found, int with_rules, void *data)
{
    struct walk *walk = data;
    const struct elf_image *elf = &walk->image->elf;
    struct cfi_index index = cfi_index_of(elf);
    struct unw_table table = {.start = elf->start, .end = elf->end, .format = FORMAT_REMOTE_TABLE};
    uintptr_t *words = &table.words[walk->copy->table_word];
    words[0] = index.base;
    words[1] = index.count * sizeof *index.entries / sizeof *words;
    words[2] = (uintptr_t)index.entries;
    int status = index.count && elf_contains(elf, address)
                     ? walk->copy->search_table(space, address, &table, found, with_rules, walk)
                     : UNW_NO_INFO;
    walk->lacks_table = status == UNW_NO_INFO;
    return status < 0 ? UNW_STOP : status;
}

static void release_procedure(void *space, void *found, void *walk)
{
    (void)space, (void)found, (void)walk;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libunwind's */
static int find_registered_code(void *space, uintptr_t *list, void *walk)
{
    (void)space, (void)list, (void)walk;
    return UNW_NO_INFO;
}

/*
 * Some releases have one more word in unw_table before the words that we fill in. Try both offsets:
 * with the right one, libunwind finds this very function.
 */
static void find_table_word(struct walk *walk)
{
    uintptr_t own = (uintptr_t)find_table_word, *found = walk->copy->cursor;
    walk->image = image_at(own);
    for (walk->copy->table_word = 2; walk->copy->table_word > 1; walk->copy->table_word--)
        if (find_procedure(walk->copy->space, own, found, false, walk) == 0 &&
            own - found[0] < found[1] - found[0])
            return;
}

/* Each step returns WALK_END_UNKNOWN if it has found the caller. */
static enum walk_end step_by_table(struct walk *walk, struct registers *caller)
{
    struct libunwind_copy *copy = walk->copy;
    walk->reads = 0;
    walk->lacks_table = walk->met_bad_address = false;
    int status = copy->init_remote(copy->cursor, copy->space, walk);
    if (status >= 0)
        status = copy->step(copy->cursor);
    if (status <= 0)
        return walk->lacks_table       ? WALK_END_NO_TABLE
               : !status               ? WALK_END_OUTERMOST
               : walk->met_bad_address ? WALK_END_BAD_FRAME
                                       : WALK_END_HARD_RULE;
    /*
     * On x86-64, is_signal_frame describes the frame that the step has just left. On aarch64, no
     * table marks a signal frame.
     */
    caller->was_interrupted = BY_MACHINE(copy->is_signal_frame(copy->cursor) > 0, false);
    uintptr_t value;
    for (int number = 0; number < REGISTER_PROGRAM_COUNTER; number++)
        if ((caller->was_interrupted || (KEPT_REGISTERS & BIT(number))) &&
            copy->get_reg(copy->cursor, number, &value) == 0)
            set(caller, number, value);
    if (copy->get_reg(copy->cursor, REGISTER_RETURN_ADDRESS, &value) != 0)
        return WALK_END_BAD_FRAME;
    set(caller, REGISTER_PROGRAM_COUNTER, unwinder_without_signature(value));
    /*
     * The stack pointer must rise. But an interrupted function may have no frame, and a signal
     * handler may have a stack of its own.
     */
    return caller->values[REGISTER_STACK_POINTER] + walk->now.was_interrupted >
                       walk->now.values[REGISTER_STACK_POINTER] ||
                   caller->was_interrupted
               ? WALK_END_UNKNOWN
               : WALK_END_BAD_FRAME;
}

/* The kernel has put the interrupted registers at the stack pointer. */
static enum walk_end step_out_of_signal(struct walk *walk, struct registers *caller)
{
#ifdef __aarch64__
    const size_t first = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
#else
    const size_t first = offsetof(ucontext_t, uc_mcontext.gregs);
    static const uint8_t order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
#endif
    for (int number = 0; number <= REGISTER_PROGRAM_COUNTER; number++) {
        uintptr_t value, offset = first + sizeof value * (size_t)BY_MACHINE(order[number], number);
        if (!read_word(walk, walk->now.values[REGISTER_STACK_POINTER] + offset, &value))
            return WALK_END_BAD_FRAME;
        set(caller, number, value);
    }
    caller->was_interrupted = true;
    return WALK_END_UNKNOWN;
}

static enum walk_end step_by_frame_pointer(struct walk *walk, struct registers *caller)
{
    uintptr_t record = walk->now.values[REGISTER_FRAME_POINTER], top = record + 2 * sizeof record;
    uintptr_t bottom = walk->now.values[REGISTER_STACK_POINTER], next, address;
    if (!(walk->now.known & BIT(REGISTER_FRAME_POINTER)) || record % sizeof record ||
        top <= bottom || top - bottom > LARGEST_GUESSED_FRAME || !read_word(walk, record, &next) ||
        !read_word(walk, record + sizeof record, &address) || address < SMALLEST_PAGE)
        return unwinder_end_without_table(walk->image, inside(&walk->now));
    address = unwinder_without_signature(address);
    struct cfi_rule rule;
    if (BY_MACHINE(false, cfi_find_rule(&image_at(address - 1)->elf, address - 1, &rule)) &&
        cfi_places_frame_record(&rule))
        top = cfi_stack_pointer_by_record(&rule, next);
    set(caller, REGISTER_FRAME_POINTER, next);
    set(caller, REGISTER_STACK_POINTER, top);
    set(caller, REGISTER_PROGRAM_COUNTER, address);
    return WALK_END_UNKNOWN;
}

static enum walk_end step(struct walk *walk, bool is_signal_return)
{
    struct registers caller = {0};
    enum walk_end end =
        is_signal_return ? step_out_of_signal(walk, &caller) : step_by_table(walk, &caller);
    if (end == WALK_END_NO_TABLE)
        end = step_by_frame_pointer(walk, &caller);
    walk->now = caller;
    uintptr_t address = caller.values[REGISTER_PROGRAM_COUNTER];
    return end || address >= SMALLEST_PAGE ? end
           : address                       ? WALK_END_BAD_FRAME
                                           : WALK_END_OUTERMOST;
}

static void start_at_call(struct registers *registers, const uintptr_t *words)
{
    for (int i = 0; i < BY_MACHINE(4, 0); i++)
        set(registers, REGISTER_R12 + i, words[R12_WORD + i]);
    set(registers, REGISTER_BASE_POINTER, words[BASE_POINTER_WORD]);
    set(registers, REGISTER_FRAME_POINTER, words[FRAME_POINTER_WORD]);
    set(registers, REGISTER_STACK_POINTER, (uintptr_t)&words[FIRST_STACK_WORD]);
    set(registers, REGISTER_PROGRAM_COUNTER, words[RETURN_ADDRESS_WORD]);
}

static void run(struct libunwind_copy *copy, struct unwound_stack *stack, void *data)
{
    const struct request *request = data;
    struct walk walk = {.copy = copy, .readable_page = unwinder_first_page(request->words)};
    uint32_t unloads = LOAD(image_unloads);
    if (copy->unloads != unloads)
        copy->flush_cache(copy->space, 0, 0);
    copy->unloads = unloads;
    if (!copy->table_word)
        find_table_word(&walk);
    start_at_call(&walk.now, request->words);
    stack->depth = 0;
    do {
        walk.image = image_at(inside(&walk.now));
        uintptr_t address = inside(&walk.now) + 1;
        bool is_signal_return = unwinder_is_bare_signal_return(walk.image, address);
        stack->frames[stack->depth++] = (struct unwound_frame){
            address + is_signal_return, walk.image, walk.now.values[REGISTER_STACK_POINTER]};
        stack->end =
            stack->depth < request->most_frames ? step(&walk, is_signal_return) : WALK_END_DEPTH;
    } while (!stack->end);
    request->visit(stack, request->data);
}

NOINLINE bool libunwind_walk(const uintptr_t *words, size_t most_frames, walk_visitor *visit,
                             void *data)
{
    static const struct unw_accessors accessors = {
        find_procedure,  release_procedure, find_registered_code, access_memory,
        access_register, access_float,      .optional = {NULL}};
    return !libunwind_is_absent() &&
           libunwind_copy_run(&accessors, run, &(struct request){words, most_frames, visit, data});
}
