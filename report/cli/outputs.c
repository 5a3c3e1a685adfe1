#include "cli/outputs.h"

#include "base/text.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool any_lost, went_unheard;

void output_check(const char *path)
{
    struct stat status;
    if (!path || text_equal(path, "-"))
        return;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        fail("cannot write %s: %s", path, strerror(EISDIR));
    if (access(exists ? path : dirname(pool_text(path)), W_OK) != 0)
        fail("cannot write %s: %s", path, strerror(errno));
}

static void note_lost(const char *path)
{
    complain("cannot write %s: %s", path ? path : "the report", strerror(errno));
    any_lost = true;
}

FILE *output_open(const char *path, FILE *standard, const struct report *report)
{
    if (!path || text_equal(path, "-"))
        return path ? stdout : standard;
    const char *mark = strstr(path, "%p");
    if (mark)
        path = pool_format("%.*s%d%s", (int)(mark - path), path,
                           report->processes.count ? report->processes.items[0]->pid : getpid(),
                           mark + 2);
    /* Opening these by name would truncate a log that they are redirected to. */
    if (text_equal(path, "/dev/stdout") || text_equal(path, "/dev/stderr"))
        return text_equal(path, "/dev/stdout") ? stdout : stderr;
    FILE *out = fopen(path, "we");
    if (!out)
        note_lost(path);
    return out;
}

FILE *output_append(const char *path)
{
    FILE *out = fopen(path, "ae");
    if (out)
        fputc('\n', out);
    else
        note_lost(path);
    return out;
}

bool output_is_file(const char *path, const char *other_path)
{
    struct stat one, other;
    return path && stat(path, &one) == 0 && S_ISREG(one.st_mode) && stat(other_path, &other) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool output_is_utf16(const char *path)
{
    char start[4] = "    ";
    FILE *in = fopen(path, "re");
    size_t size = in ? fread(start, 1, sizeof start, in) : 0;
    if (in)
        fclose(in);
    return memchr(start, '\0', size);
}

bool output_close(FILE *out, const char *path)
{
    if (!out)
        return false;
    bool written = fflush(out) == 0 && !ferror(out);
    if (out != stdout && out != stderr)
        written &= fclose(out) == 0;
    /* A user who closes stderr wants no messages, and can still go by the exit status. */
    if (!written && out == stderr && (errno == EBADF || errno == EPIPE))
        return went_unheard = true;
    if (!written)
        note_lost(path);
    return written;
}

bool outputs_lost(const struct report *report)
{
    return any_lost || (went_unheard && report->verdict != VERDICT_CLEAN);
}
