/* The seam to libunwind and to libgcc's unwinder, both opened privately. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct unwound_frame {
    uintptr_t address;       /* where the frame resumes */
    uintptr_t stack_pointer; /* as it will be then */
    uintptr_t frame_pointer;
    bool interrupted; /* by a signal, rather than by a call of its own */
};

typedef bool unwinder_visitor(const struct unwound_frame *frame, void *data);

/* Returns whether there is an unwinder at all. */
bool unwinder_load(void);

/* The calling thread's return addresses, innermost first, the recorder's own included. */
size_t unwinder_backtrace(uintptr_t *addresses, size_t capacity);

/* Slower, but shows where each frame lies. Stops when visit returns false. */
void unwinder_walk(unwinder_visitor *visit, void *data);
