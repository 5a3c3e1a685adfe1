/* Small functions that compare strings, and that format numbers, sizes and times for people. */
#pragma once

#include "base/escape.h"

bool text_equal(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_base_name(const char *path);

/*
 * Matches as LeakSanitizer's suppressions do: the pattern is a substring, in which * stands for
 * anything, and ^ and $ for the ends of the text. Case is ignored.
 */
bool text_matches(const char *pattern, const char *text);

/* These return pooled text: "17,335", "1.5 MiB", "1 call" or "2 calls", "2.5 s", "SIGKILL". */
const char *text_number(uint64_t number);
const char *text_bytes(uint64_t bytes);
const char *text_counted(uint64_t count, const char *one, const char *many);
const char *text_duration(uint64_t ms);
const char *text_signal(int number);

/* Quotes the word for a shell, if it needs quoting. */
const char *text_for_shell(const char *word);

/* Appends `next` to `so_far` with the separator between them. so_far is NULL for the first item. */
const char *text_joined(const char *so_far, const char *separator, const char *next);

/*
 * A hash that stays the same when the text is written to JSON and read back, although that replaces
 * invalid bytes.
 */
uint64_t text_hash_as_written(const char *text);
