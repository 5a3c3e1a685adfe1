#include "symbols/source.h"

#include "base/text.h"
#include "symbols/symbols.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <uthash.h>

enum {
    MAX_FILE_BYTES = 16 << 20,
    MAX_CACHED_BYTES = 256 << 20,
    MAX_LINE_CHARACTERS = 160,
};

struct source {
    char *file;
    bool exists;
    char *text;
    char **lines;
    size_t line_count;
    uint64_t modified_unix_ns;
    uint64_t identity; /* equal for two paths to one file */
    UT_hash_handle hh;
};

static void read_source(struct source *source)
{
    static size_t cached_bytes;
    const char *path = symbols_source_path(source->file);
    struct stat status;
    source->exists = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (!source->exists || status.st_size > MAX_FILE_BYTES || cached_bytes > MAX_CACHED_BYTES)
        return;
    FILE *in = fopen(path, "re");
    if (!in)
        return;
    source->text = allocate((size_t)status.st_size + 1, 1);
    cached_bytes += fread(source->text, 1, (size_t)status.st_size, in);
    fclose(in);
    source->modified_unix_ns =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    source->identity = hash_number(status.st_dev, status.st_ino);

    size_t count = 1;
    for (const char *c = source->text; *c; c++)
        count += *c == '\n';
    source->lines = allocate(count, sizeof *source->lines);
    for (char *rest = source->text; rest;)
        source->lines[source->line_count++] = strsep(&rest, "\n");
}

static const struct source *source_of(const struct frame *frame)
{
    static struct source *sources;
    struct source *source;
    HASH_FIND_STR(sources, frame->file, source);
    if (!source) {
        source = allocate(1, sizeof *source);
        source->file = copy_text(frame->file);
        read_source(source);
        HASH_ADD_KEYPTR(hh, sources, source->file, (unsigned)strlen(source->file), source);
    }
    return source;
}

bool source_exists(const struct frame *frame)
{
    return frame->file && source_of(frame)->exists;
}

static const char *as_quoted(const char *start)
{
    start += strspn(start, " \t");
    const char *end = start;
    for (int i = 0; i < MAX_LINE_CHARACTERS && *end && *end != '\r'; i++)
        text_next(&end);
    char *line =
        pool_format("%.*s%s", (int)(end - start), start, *end && *end != '\r' ? "..." : "");
    for (char *tab = line; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return line;
}

const char *source_line(const struct frame *frame)
{
    const struct source *source = frame->file && frame->line ? source_of(frame) : NULL;
    if (!source || frame->line > source->line_count ||
        source->modified_unix_ns > frame->built_unix_ns)
        return NULL;
    return as_quoted(source->lines[frame->line - 1]);
}

bool source_has_line(const struct frame *frame, const char *quoted, const struct frame *except)
{
    const struct source *source = frame->file ? source_of(frame) : NULL;
    bool is_same_file = source && except->file && source_of(except)->identity == source->identity;
    size_t start = strcspn(quoted, " .");
    for (size_t i = 0; source && i < source->line_count; i++) {
        if (is_same_file && i + 1 == except->line)
            continue;
        const char *line = source->lines[i] + strspn(source->lines[i], " \t");
        if (strncmp(line, quoted, start) == 0 && text_equal(as_quoted(line), quoted))
            return true;
    }
    return false;
}

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

bool source_has_name(const struct frame *frame, const char *name)
{
    const struct source *source = frame->file ? source_of(frame) : NULL;
    size_t length = 0;
    while (is_in_name(name[length]))
        length++;
    name = pool_format("%.*s", (int)length, name);
    for (size_t i = 0; source && length && i < source->line_count; i++)
        for (const char *line = source->lines[i], *at = line; (at = strstr(at, name)); at++)
            if ((at == line || !is_in_name(at[-1])) && !is_in_name(at[length]))
                return true;
    /* A lambda or a script's top level has no name to look for. */
    return !length;
}
