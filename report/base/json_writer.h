/* Writes JSON straight to a stream. A report on 10,000 stacks would be slow to build as a tree. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out;
    unsigned depth;
    unsigned indented_depth; /* values that are nested deeper than this share a line */
    bool needs_comma;
};

/* key is NULL within an array, and for the outermost value. A NULL string is written as null. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
void json_put_string(struct json *json, const char *key, const char *value);
void json_put_number(struct json *json, const char *key, uint64_t value);
void json_put_bool(struct json *json, const char *key, bool value);
void json_put_raw(struct json *json, const char *key, const char *value);

/* Writes the value if is_known, and otherwise null. */
void json_put_optional(struct json *json, const char *key, bool is_known, uint64_t value);

void json_put_strings(struct json *json, const char *key, const char *const *texts, size_t count);
