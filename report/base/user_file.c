#include "base/user_file.h"

#include "base/memory.h"
#include "base/text.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>

static const char *wide_encoding(const unsigned char *bytes, size_t size)
{
    if (size < 2)
        return NULL;
    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
        return "UTF-16LE";
    return (bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]) ? "UTF-16BE" : NULL;
}

static bool narrow(const char *encoding, const char *bytes, size_t size, char *text, size_t *length)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return false;
    char *input = (char *)bytes, *end = text;
    size_t room = 2 * size;
    bool converted = iconv(converter, &input, &size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    *length = (size_t)(end - text);
    return converted;
}

const char *user_file_decode(const char *bytes, size_t size, char **text)
{
    const char *encoding = wide_encoding((const unsigned char *)bytes, size);
    char *decoded = *text = pool_allocate((encoding ? 2 : 1) * size + 1, 1);
    if (!encoding)
        memcpy(decoded, bytes, size);
    else if (!narrow(encoding, bytes, size, decoded, &size))
        return "it looks like UTF-16, but is not valid as that";
    if (strlen(decoded) != size)
        return "it is not a text file: it holds a NUL byte";

    char *kept = decoded;
    for (const char *c = decoded; *c; c++) {
        /* Files that were concatenated can have a BOM at the start of any line. */
        if (*c == '\xef' && text_starts_with(c, "\xef\xbb\xbf") &&
            (kept == decoded || kept[-1] == '\n'))
            c += 2;
        else if (*c != '\r' || c[1] != '\n')
            *kept++ = (char)(*c == '\r' ? '\n' : *c);
    }
    *kept = '\0';
    return NULL;
}

const char *user_file_read(const char *path, size_t max_mib, char **text)
{
    FILE *in = fopen(path, "re");
    if (!in)
        return strerror(errno);
    struct stat status;
    size_t limit = max_mib << 20;
    bool is_too_large = fstat(fileno(in), &status) == 0 && (size_t)status.st_size > limit;
    /* A pipe has no size, so it gets room for the whole limit. Untouched pages cost nothing. */
    size_t room = is_too_large              ? 0
                  : S_ISREG(status.st_mode) ? (size_t)status.st_size + 1
                                            : limit + 1;
    char *bytes = allocate(room, 1);
    size_t size = fread(bytes, 1, room, in);
    const char *mistake = ferror(in) ? strerror(errno)
                          : is_too_large || size > limit
                              ? pool_format("it is over the limit of %zu MiB", max_mib)
                              : user_file_decode(bytes, size, text);
    free(bytes);
    fclose(in);
    return mistake;
}
