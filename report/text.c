#include "text.h"

#include "memory.h"

#include <inttypes.h>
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

void text_print_escaped(FILE *out, const char *text, const char *special,
                        void (*escape)(FILE *out, char character))
{
    while (text && *text) {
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

void text_print(FILE *out, const char *text)
{
    text_print_escaped(out, text, "", NULL);
}

void text_print_for_log(FILE *out, const char *text)
{
    for (const char *mark; (mark = strstr(text, "##["));) {
        text_print(out, pool_format("%.*s#\\x23", (int)(mark - text), text));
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

bool text_equal(const char *left, const char *right)
{
    return left == right || (left && right && strcmp(left, right) == 0);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

const char *text_base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

const char *text_number(uint64_t number)
{
    if (number < 1000)
        return pool_format("%" PRIu64, number);
    return pool_format("%s,%03" PRIu64, text_number(number / 1000), number % 1000);
}

const char *text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return text_counted(bytes, "byte", "bytes");
    double size = (double)bytes / 1024;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return pool_format("%.1f %s", size, units[unit]);
}

const char *text_counted(uint64_t count, const char *one, const char *many)
{
    return pool_format("%s %s", text_number(count), count == 1 ? one : many);
}

const char *text_joined(const char *so_far, const char *separator, const char *next)
{
    return so_far ? pool_format("%s%s%s", so_far, separator, next) : next;
}
