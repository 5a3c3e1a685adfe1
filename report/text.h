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

bool text_equal(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_base_name(const char *path);

/* These return pooled text: "17,335", "1.5 MiB", "1 call" or "2 calls". */
const char *text_number(uint64_t number);
const char *text_bytes(uint64_t bytes);
const char *text_counted(uint64_t count, const char *one, const char *many);

/* Adds one item to a list that starts as NULL. */
const char *text_joined(const char *so_far, const char *separator, const char *next);
