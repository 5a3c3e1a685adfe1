#include "base/escape.h"

#include <string.h>

uint32_t text_next(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (*bytes < 0x80)
        return *bytes;
    unsigned more = *bytes >= 0xf0 ? 3 : *bytes >= 0xe0 ? 2 : 1;
    uint32_t character = *bytes & (0x3fU >> more);
    for (unsigned i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return TEXT_INVALID + *bytes;
        character = character << 6 | (bytes[i] & 0x3fU);
    }
    bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    if (*bytes < 0xc0 || *bytes > 0xf4 || character < least[more] || character >= TEXT_INVALID ||
        is_surrogate)
        return TEXT_INVALID + *bytes;
    *text += more;
    return character;
}

bool text_is_printable(uint32_t character)
{
    return character >= ' ' && !(character >= 0x7f && character <= 0x9f) &&
           !(character >= 0x2028 && character <= 0x202e) &&
           !(character >= 0x2066 && character <= 0x2069) && character != 0xfffe &&
           character != 0xffff && character < TEXT_INVALID;
}

static void print_up_to(FILE *out, const char *text, const char *end, const char *special,
                        void (*escape)(FILE *out, char character))
{
    while (text != end && *text) {
        const char *start = text;
        uint32_t character = text_next(&text);
        if (character < 0x80 && strchr(special, *start))
            escape(out, *start);
        else if (text_is_printable(character))
            fwrite_unlocked(start, 1, (size_t)(text - start), out);
        else
            for (; start < text; start++)
                fprintf(out, "\\x%02x", (unsigned char)*start);
    }
}

void text_print_escaped(FILE *out, const char *text, const char *special,
                        void (*escape)(FILE *out, char character))
{
    print_up_to(out, text, NULL, special, escape);
}

void text_print(FILE *out, const char *text)
{
    text_print_escaped(out, text, "", NULL);
}

void text_print_for_log(FILE *out, const char *text)
{
    for (const char *mark; (mark = strstr(text, "##["));) {
        print_up_to(out, text, mark, "", NULL);
        fputs("#\\x23", out);
        text = mark + 2;
    }
    text_print(out, text);
}

void text_escape_as_entity(FILE *out, char character)
{
    fprintf(out, "&#%d;", character);
}

void text_print_markup(FILE *out, const char *text)
{
    text_print_escaped(out, text, "<>&\"'", text_escape_as_entity);
}
