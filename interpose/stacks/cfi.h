/*
 * Reads from .eh_frame, the call frame information (CFI), how to get from one frame to its
 * caller's. It takes no lock and allocates no memory.
 */
#pragma once

#include "base/words.h"
#include "linker/elf_image.h"

/* DWARF's numbers for the registers. */
enum {
    REGISTER_FRAME_POINTER = BY_MACHINE(6, 29),
    REGISTER_BASE_POINTER = BY_MACHINE(3, 19),
    REGISTER_STACK_POINTER = BY_MACHINE(7, 31),
    REGISTER_RETURN_ADDRESS = BY_MACHINE(16, 30),
};

/*
 * The base from which an offset in a frame is counted. Compilers use no other registers for that.
 * The frame's top is DWARF's canonical frame address (CFA).
 */
enum cfi_anchor {
    ANCHOR_FRAME_POINTER,
    ANCHOR_BASE_POINTER, /* rbx, in the realigned frames of Intel's classic compilers */
    SAVED_ANCHORS,
    ANCHOR_STACK_POINTER = SAVED_ANCHORS,
    ANCHOR_FRAME_TOP,
    ANCHOR_UNCHANGED, /* the register still has the caller's value */
    ANCHOR_LOST,      /* the table has a kind of rule that is not read here */
    ANCHOR_UNDEFINED, /* for the return address, this marks the outermost frame */
};

struct __attribute__((packed)) cfi_place {
    int32_t offset;
    uint8_t anchor;
};

struct cfi_rule {
    struct cfi_place top; /* the caller's stack pointer */
    struct cfi_place return_address;
    struct cfi_place saved[SAVED_ANCHORS];
    bool top_is_stored; /* `top` says where that pointer is stored, rather than what it is */
    bool is_signal_frame;
};

/* The sorted list of an image's functions, from .eh_frame_hdr. Offsets count from `base`. */
struct cfi_index {
    uintptr_t base;
    size_t count; /* 0 if the image has no such list */
    const struct cfi_index_entry {
        int32_t start, entry;
    } * entries;
};

struct cfi_index cfi_index_of(const struct elf_image *image);

/* Returns false if the image's tables do not cover the address. */
bool cfi_find_rule(const struct elf_image *image, uintptr_t address, struct cfi_rule *rule);

/*
 * A frame pointer points to a frame record: the saved frame pointer and return address. On aarch64
 * that record may lie anywhere in its frame, and GCC puts it at the bottom. So a frame without a
 * table does not tell where its caller's stack pointer was. The caller's own rule does, if it says
 * where the caller's record lies.
 */
static inline bool cfi_places_frame_record(const struct cfi_rule *rule)
{
    return rule->top.anchor == ANCHOR_STACK_POINTER && !rule->top_is_stored &&
           rule->saved[ANCHOR_FRAME_POINTER].anchor == ANCHOR_FRAME_TOP;
}

static inline uintptr_t cfi_stack_pointer_by_record(const struct cfi_rule *rule, uintptr_t record)
{
    return record -
           (uintptr_t)((intptr_t)rule->saved[ANCHOR_FRAME_POINTER].offset + rule->top.offset);
}
