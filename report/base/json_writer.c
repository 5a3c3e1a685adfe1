#include "base/json_writer.h"

#include "base/text.h"

#include <inttypes.h>

static void new_line(const struct json *json, unsigned depth)
{
    fprintf(json->out, "\n%*s", (int)(2 * depth), "");
}

/* "<" is escaped too, so that the result is safe inside an HTML script element. */
static void write_string(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    while (*text) {
        const char *start = text;
        while (*text >= ' ' && *text < 0x7f && *text != '"' && *text != '\\' && *text != '<')
            text++;
        fwrite_unlocked(start, 1, (size_t)(text - start), out);
        if (!*(start = text))
            break;
        uint32_t character = text_next(&text);
        if (character == '"' || character == '\\')
            fprintf(out, "\\%c", (char)character);
        else if (character >= TEXT_INVALID)
            fputs("\\ufffd", out);
        else if (character == '<' || !text_is_printable(character))
            fprintf(out, "\\u%04x", character);
        else
            fwrite_unlocked(start, 1, (size_t)(text - start), out);
    }
    putc_unlocked('"', out);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    if (json->depth && json->depth <= json->indented_depth)
        new_line(json, json->depth);
    else if (json->needs_comma && json->indented_depth)
        putc_unlocked(' ', json->out);
    if (key) {
        write_string(json->out, key);
        fputs_unlocked(json->indented_depth ? ": " : ":", json->out);
    }
    json->needs_comma = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
    if (json->needs_comma && json->depth <= json->indented_depth)
        new_line(json, json->depth - 1);
    putc_unlocked(bracket, json->out);
    json->needs_comma = true;
    if (--json->depth == 0)
        putc_unlocked('\n', json->out);
}

void json_put_raw(struct json *json, const char *key, const char *value)
{
    begin_value(json, key);
    fputs_unlocked(value, json->out);
}

void json_put_string(struct json *json, const char *key, const char *value)
{
    if (!value) {
        json_put_raw(json, key, "null");
        return;
    }
    begin_value(json, key);
    write_string(json->out, value);
}

void json_put_number(struct json *json, const char *key, uint64_t value)
{
    /* Many JSON readers have only signed 64-bit integers. Only a corrupt ledger gives more. */
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, value > INT64_MAX ? INT64_MAX : value);
    json_put_raw(json, key, digits);
}

void json_put_bool(struct json *json, const char *key, bool value)
{
    json_put_raw(json, key, value ? "true" : "false");
}

void json_put_optional(struct json *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_put_number(json, key, value);
    else
        json_put_raw(json, key, "null");
}

void json_put_strings(struct json *json, const char *key, const char *const *texts, size_t count)
{
    json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        json_put_string(json, NULL, texts[i]);
    json_close(json, ']');
}
