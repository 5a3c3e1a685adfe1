/*
 * Escapes text that came from the checked program. Whatever bytes that text holds, it must not act
 * as a command or as markup in a terminal, a CI log or a web page.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    /* For a byte that is not valid UTF-8, text_next returns this plus the byte's value. */
    TEXT_INVALID = 0x110000
};

/* Decodes one character of UTF-8, and steps over it. */
uint32_t text_next(const char **text);

/* False for control characters, for marks that reorder a line, and for what XML cannot hold. */
bool text_is_printable(uint32_t character);

/*
 * Writes unprintable bytes as \xNN. A character that is listed in `special` is passed to `escape`
 * instead of being written.
 */
void text_print_escaped(FILE *out, const char *text, const char *special,
                        void (*escape)(FILE *out, char character));
void text_print(FILE *out, const char *text);

/* As text_print, but also escapes "##[", which CI systems take for a command even in mid-line. */
void text_print_for_log(FILE *out, const char *text);

/* For XML and HTML. */
void text_print_markup(FILE *out, const char *text);

void text_escape_as_entity(FILE *out, char character);
