#include "model/places.h"

#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static const char *relative_to_here(const char *path)
{
    static char folder[PATH_MAX];
    if (!*folder && !getcwd(folder, sizeof folder))
        return path;
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

const char *place_location(const struct frame *frame)
{
    if (frame->file && frame->line)
        return pool_format("%s:%u", relative_to_here(frame->file), frame->line);
    if (frame->language || (frame->file && !frame->module))
        return frame->file ? relative_to_here(frame->file) : frame->language;
    return pool_format("%s%s0x%" PRIx64, frame->module ? text_base_name(frame->module) : "",
                       frame->module ? "+" : "", frame->offset);
}

const char *place_with_function(const struct frame *frame)
{
    const char *location = place_location(frame);
    if (frame->is_ambiguous)
        location = pool_format("%s (or another tail call)", location);
    return frame->function ? pool_format("%s in %s", location, frame->function) : location;
}

const char *place_as_caller(const struct frame *frame)
{
    const char *location = place_location(frame);
    return frame->function ? pool_format("%s (%s)", frame->function, location) : location;
}

const char *place_of_site(struct map_entry **cache, const struct stack *stack)
{
    void **place = map_slot(cache, (uintptr_t)stack, 0);
    if (!*place)
        *place = (void *)place_with_function(stack_site(stack));
    return *place;
}

const char *place_via(const struct frame *caller)
{
    return caller && (caller->file || caller->module)
               ? pool_format(", via %s", place_as_caller(caller))
               : "";
}
