/*
 * EMBED_TEXT builds a source file into the program, as a string. The Makefile lists which object
 * file depends on which embedded file.
 */
#pragma once

#define EMBED_TEXT(name, path)                                                               \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] /* NOLINT(bugprone-macro-parentheses) */
