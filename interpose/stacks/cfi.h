/* Reads from .eh_frame how to get from one frame to its caller's. It takes no lock or memory. */
#pragma once

#include "linker/elf_image.h"

/* What an address in a frame is counted from. Compilers use no other register for that. */
enum cfi_anchor {
    ANCHOR_FRAME_POINTER,
    ANCHOR_BASE_POINTER, /* rbx, in the realigned frames of Intel's classic compilers */
    SAVED_ANCHORS,
    ANCHOR_STACK_POINTER = SAVED_ANCHORS,
    ANCHOR_FRAME_TOP,
    ANCHOR_UNCHANGED, /* the register still has the caller's value */
    ANCHOR_LOST,
};

struct __attribute__((packed)) cfi_place {
    int32_t offset;
    uint8_t anchor;
};

struct cfi_rule {
    struct cfi_place top; /* the caller's stack pointer */
    struct cfi_place return_address;
    struct cfi_place saved[SAVED_ANCHORS];
    bool top_is_stored; /* at that place, rather than being its address */
    bool is_signal_frame;
};

/* False where the image says nothing about the address. */
bool cfi_find_rule(const struct elf_image *image, uintptr_t address, struct cfi_rule *rule);
