/* Comparing and wording text. */
#pragma once

#include "base/escape.h"

bool text_equal(const char *left, const char *right);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
const char *text_base_name(const char *path);

/* As LeakSanitizer's patterns: a substring, with * for anything, and ^ and $ for the ends. */
bool text_matches(const char *pattern, const char *text);

/* These return pooled text: "17,335", "1.5 MiB", "1 call" or "2 calls", "2.5 s", "SIGKILL". */
const char *text_number(uint64_t number);
const char *text_bytes(uint64_t bytes);
const char *text_counted(uint64_t count, const char *one, const char *many);
const char *text_duration(uint64_t ms);
const char *text_signal(int number);

/* The word as a shell must be given it. */
const char *text_for_shell(const char *word);

/* Adds one item to a list that starts as NULL. */
const char *text_joined(const char *so_far, const char *separator, const char *next);

/* Equal for a text and what comes back of it from JSON, where invalid bytes are replaced. */
uint64_t text_hash_as_written(const char *text);
