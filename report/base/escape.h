/* Text that came from a program stays text: whatever bytes it holds, it cannot act on a reader. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    TEXT_INVALID = 0x110000 /* plus the byte */
};

/* Decodes one character of UTF-8, and steps over it. */
uint32_t text_next(const char **text);

/* False for controls, for marks that reorder a line, and for what XML cannot hold. */
bool text_is_printable(uint32_t character);

/* Writes what is not printable as \xNN. Characters listed in special go through escape instead. */
void text_print_escaped(FILE *out, const char *text, const char *special,
                        void (*escape)(FILE *out, char character));
void text_print(FILE *out, const char *text);

/* Also defuses what a CI system would take for a command in the middle of a log line. */
void text_print_for_log(FILE *out, const char *text);

/* For XML and HTML. */
void text_print_markup(FILE *out, const char *text);

void text_escape_as_entity(FILE *out, char character);
