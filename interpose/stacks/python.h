/*
 * Reads the calling thread's Python frames from an unmodified CPython. It never takes the GIL: a
 * thread's own frames cannot change while it is inside a call, and they keep their code alive.
 */
#pragma once

#include "linker/image.h"

/* Offsets in CPython's structures, from the headers of its 64-bit builds. -1 is "has none". */
struct python_layout {
    const char *version;
    struct {
        int c_frame, frame;
    } thread;
    struct {
        int previous, code, instruction, is_entry, owner;
    } frame;
    struct {
        int file, name, first_line, line_table, instructions;
    } code;
    struct {
        int ascii, wide;
    } text;
};

struct python_interpreter {
    const struct elf_image *elf;
    const struct python_layout *layout;
    uintptr_t state; /* 0 unless an interpreter whose frames can be read is running */
    uintptr_t first_thread;
};

struct python_frame {
    const void *code;
    int offset;    /* of the current instruction, in bytes */
    bool is_entry; /* it is the outermost of those that one native frame of the interpreter runs */
};

struct script_line {
    char function[256];
    char file[1024];
    uint32_t line;
};

/* Called when a stack passes through this interpreter. Returns whether its frames can be read. */
bool python_attach(const struct image *image);

bool python_is_attached(void);
struct python_interpreter python_interpreter(void);

/* Lists the calling thread's Python frames, innermost first, and returns how many there are. */
size_t python_walk(struct python_frame *frames, size_t capacity, bool is_exiting);

/* A hash that differs for different lines, even once a code object's address has been reused. */
uint64_t python_identify(const struct python_frame *frame);
void python_describe(const struct python_frame *frame, struct script_line *line);
