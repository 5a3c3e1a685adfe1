#include "base/text.h"

#include "base/map.h"
#include "base/memory.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <strings.h>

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

const char *text_duration(uint64_t ms)
{
    unsigned long long seconds = ms / 1000;
    return ms < 1000        ? pool_format("%u ms", (unsigned)ms)
           : seconds < 100  ? pool_format("%.3g s", (double)(ms - ms % 100) / 1000)
           : seconds < 6000 ? pool_format("%llu min %llu s", seconds / 60, seconds % 60)
                            : pool_format("%llu h %llu min", seconds / 3600, seconds / 60 % 60);
}

const char *text_signal(int number)
{
    /* sigabbrev_np needs glibc 2.32. */
#define NAMED(name) [SIG##name] = #name
    static const char *const names[] = {
        NAMED(HUP),  NAMED(INT),    NAMED(QUIT), NAMED(ILL),    NAMED(TRAP), NAMED(ABRT),
        NAMED(BUS),  NAMED(FPE),    NAMED(KILL), NAMED(USR1),   NAMED(SEGV), NAMED(USR2),
        NAMED(PIPE), NAMED(ALRM),   NAMED(TERM), NAMED(STKFLT), NAMED(CHLD), NAMED(CONT),
        NAMED(STOP), NAMED(TSTP),   NAMED(TTIN), NAMED(TTOU),   NAMED(URG),  NAMED(XCPU),
        NAMED(XFSZ), NAMED(VTALRM), NAMED(PROF), NAMED(WINCH),  NAMED(POLL), NAMED(PWR),
        NAMED(SYS)};
    const char *name = (size_t)number < COUNT_OF(names) ? names[number] : NULL;
    return name ? pool_format("SIG%s", name) : pool_format("signal %d", number);
}

const char *text_for_shell(const char *word)
{
    if (*word && !word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                    "0123456789_-+=/.,:@%")])
        return word;
    char *quoted = pool_allocate(4 * strlen(word) + 3, 1), *end = stpcpy(quoted, "'");
    for (; *word; word++)
        end = stpcpy(end, *word == '\'' ? "'\\''" : (char[]){*word, '\0'});
    *end = '\'';
    return quoted;
}

const char *text_joined(const char *so_far, const char *separator, const char *next)
{
    return so_far ? pool_format("%s%s%s", so_far, separator, next) : next;
}

bool text_matches(const char *pattern, const char *text)
{
    if (!text)
        return false;
    bool is_anchored = *pattern == '^';
    pattern += is_anchored;
    for (;; is_anchored = false) {
        size_t length = strcspn(pattern, "*");
        bool is_last = !pattern[length], must_end = is_last && length && pattern[length - 1] == '$';
        length -= must_end;
        /* The first test is only for speed. Setting bit 0x20 makes a letter lower case. */
        while ((length && (*text | 0x20) != (*pattern | 0x20)) ||
               strncasecmp(text, pattern, length) != 0 || (must_end && text[length]))
            if (is_anchored || !*text++)
                return false;
        if (is_last)
            return true;
        text += length;
        pattern += length + 1;
    }
}

uint64_t text_hash_as_written(const char *text)
{
    uint64_t hash = 0;
    while (text && *text) {
        uint32_t character = text_next(&text);
        hash = hash_number(hash, character >= TEXT_INVALID ? 0xfffd : character);
    }
    return hash;
}
