#include "symbols/java_frames.h"

#include "base/text.h"
#include "common/ledger_format.h"
#include "symbols/makers.h"
#include "symbols/source.h"

#include <string.h>

/*
 * A package starts with its author's domain, as in "org.lwjgl.". Returns the length of that prefix,
 * or 0 if the class has no such package.
 */
static size_t author_length(const char *function)
{
    const char *first = strchr(function, '.'), *second = first ? strchr(first + 1, '.') : NULL;
    return second && strchr(second + 1, '.') ? (size_t)(second - function) + 1 : 0;
}

static bool has_author_of(const struct frame *frame, const struct frame *other)
{
    size_t length = author_length(other->function);
    return length && !strncmp(frame->function, other->function, length);
}

/* A Java frame's file is relative to a root of sources, so the usual roots are tried in turn. */
static void find_source(struct frame *frame)
{
    static const char *const roots[] = {"", "src/main/java/", "src/test/java/", "src/"};
    struct frame candidate = *frame;
    for (size_t i = 0; frame->file && i < COUNT_OF(roots); i++) {
        candidate.file = pool_format("%s%s", roots[i], frame->file);
        if (source_exists(&candidate)) {
            frame->file = candidate.file;
            return;
        }
    }
}

/* A dynamic proxy class has no file, and the number in its name differs between runs. */
static bool is_proxy(const struct frame *frame)
{
    return !frame->file && strstr(frame->function, "$Proxy");
}

static bool is_named_by_own(const struct frame *frame)
{
    struct frame foreign = *frame;
    foreign.is_foreign = true;
    return frame->file && makers_is_users(&foreign);
}

/*
 * Returns the position after the binding's frames. `entry` is the method that enters native code,
 * and the binding is that frame and its callers by the same author. If no other author's code
 * called them, that author is the user and there is no binding, so `entry` is returned.
 */
static size_t binding_end(const struct frame *frames, const uint8_t *tags, size_t count,
                          size_t entry)
{
    size_t end = entry + 1;
    for (size_t i = end; i < count; i++) {
        if (has_author_of(&frames[i], &frames[entry]))
            end = i + 1;
        else if (!(tags[i] & SCRIPT_IS_OF_PLATFORM))
            break;
    }
    return end < count && !(tags[end] & SCRIPT_IS_OF_PLATFORM) ? end : entry;
}

void java_frames_classify(struct frame *frames, const uint8_t *tags, size_t count, const char *call)
{
    const char *as_method = pool_format(".%s", call);
    size_t end = 0;
    bool is_innermost = true;
    for (size_t i = 0; i < count; i++) {
        struct frame *frame = &frames[i];
        find_source(frame);
        bool is_platforms = (tags[i] & SCRIPT_IS_OF_PLATFORM) || is_proxy(frame);
        /*
         * A downcall through Java's foreign function API has no native method, but the method that
         * wraps it usually has the C function's name.
         */
        bool is_entry =
            (tags[i] & SCRIPT_IS_NATIVE) || text_equal(strrchr(frame->function, '.'), as_method);
        if (is_entry && is_innermost && !is_platforms)
            end = binding_end(frames, tags, count, i);
        is_innermost &= is_platforms;
        frame->is_foreign = frame->only_forwards =
            is_entry || is_platforms ||
            (i < end && !source_exists(frame) && !is_named_by_own(frame));
    }
}
