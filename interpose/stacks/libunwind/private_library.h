/*
 * Maps a shared library without the dynamic linker. dlopen will not do. It takes locks and calls
 * malloc, which a signal handler or a forked child must not. It changes dlerror. And the program
 * would later be given this library, and those that it needs, in place of its own of the same name.
 *
 * No other library is loaded with it, its constructors do not run, and it has no thread-local data.
 */
#pragma once

#include "linker/elf_image.h"

/* Gives the address for a symbol that the library does not define. */
typedef void *private_import(const char *name);

/*
 * Fills in enough of *image for elf_find_symbol. The library is never unmapped. May change errno.
 */
bool private_library_open(const char *path, private_import *import, struct elf_image *image);
