/*
 * Go runs C code on the thread's own stack. runtime.asmcgocall makes the switch, and keeps in its
 * frame the goroutine and how far below the top of the goroutine's stack it was. Only those two
 * lead back: a callback may move that stack, and the frame pointer that C has saved is then stale.
 *
 * A stripped program has no symbol for that function, so it is known by the instructions with which
 * it switches back. They also say where the two words lie, which differs between releases. Only
 * those of x86-64 are known.
 */
#pragma once

#include "linker/elf_image.h"

struct go_switch {
    uint8_t goroutine_at; /* both in bytes above the stack pointer */
    uint8_t depth_at;
    bool saves_frame_pointer; /* on the goroutine's stack, as it does from Go 1.21 on */
};

/* Whether this is where C code returns to runtime.asmcgocall. */
bool go_switch_find(const struct elf_image *image, uintptr_t return_address,
                    struct go_switch *found);

/* How far above its stack pointer the Go function at this address has saved its caller's frame
 * pointer, or 0. For the callers of a switch that does not save one. */
size_t go_switch_callers_frame(const struct elf_image *image, uintptr_t return_address);

/*
 * Whether this is where a callback returns to a crosscall2 that saves the frame pointer twice, as
 * newer releases do. Its return address lies one word higher than in other frames.
 */
bool go_switch_saves_twice(const struct elf_image *image, uintptr_t return_address);
