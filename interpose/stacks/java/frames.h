/*
 * Asks the JVM for the calling thread's frames, through JVMTI. That runs no Java code, takes
 * nothing from the Java heap and leaves a pending exception alone, but it may wait for a garbage
 * collection.
 */
#pragma once

#include "stacks/java/interfaces.h"

#include <stdbool.h>
#include <stddef.h>

struct java_line {
    char function[512]; /* with its package and class */
    char file[512];     /* under its package's folders, or empty */
    uint32_t line;
    bool is_of_platform; /* the boot loader has loaded its class */
};

/* Lists the frames, innermost first, and returns their number: 0 if it is not safe to ask now. */
size_t java_walk(struct java_frame *frames, size_t capacity);

/* Describes a frame of the last walk. Returns false for one that Java's own stack traces hide. */
bool java_describe(const struct java_frame *frame, struct java_line *line);
