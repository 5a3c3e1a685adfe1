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

/*
 * Going outwards from the site, returns the index of the first frame at which the stack differs
 * from the other, or at which either ends.
 */
static size_t parting_frame(const struct stack *stack, const struct stack *other)
{
    size_t ours = stack->site, theirs = other->site;
    while (ours < stack->depth && theirs < other->depth &&
           stack->frames[ours]->place == other->frames[theirs]->place)
        ours++, theirs++;
    return ours;
}

const char *place_among(const struct stack *stack, stack_list others)
{
    bool *tells = allocate(stack->depth + 1, sizeof *tells);
    FOR_EACH(other, others)
        if (stack_site(*other)->place == stack_site(stack)->place &&
            text_equal((*other)->call, stack->call))
            tells[parting_frame(stack, *other)] = true;
    const char *callers = NULL;
    for (size_t i = stack->site + 1; i < stack->depth; i++)
        if (tells[i])
            callers = text_joined(callers, " from ", place_location(stack->frames[i]));
    free(tells);
    return callers ? pool_format(" (called from %s)", callers) : "";
}

const char *place_via(const struct frame *caller)
{
    return caller && (caller->file || caller->module)
               ? pool_format(", via %s", place_as_caller(caller))
               : "";
}
