/*
 * Helps the unwinder to get from C code back to the goroutine that called it.
 *
 * Go runs C code on the thread's own stack. runtime.asmcgocall switches stacks, and keeps two words
 * in its frame: the goroutine, and how far below the top of the goroutine's stack the call was
 * made. Only those two lead back, since a callback may move the goroutine's stack, and the frame
 * pointer that C has saved is then stale.
 *
 * A stripped program has no symbol for that function, so it is recognised by the instructions with
 * which it switches back. They also say where the two words lie, which differs between releases.
 * Only the instructions for x86-64 are known.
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

/*
 * How far above its stack pointer the Go function at this address has saved its caller's frame
 * pointer, or 0. This is needed for the caller of an asmcgocall that saves no frame pointer.
 */
size_t go_switch_callers_frame(const struct elf_image *image, uintptr_t return_address);

/*
 * Whether this is where a callback returns to Go's crosscall2, in one of the newer releases that
 * save the frame pointer twice. That frame's return address lies one word higher than usual.
 */
bool go_switch_saves_twice(const struct elf_image *image, uintptr_t return_address);
