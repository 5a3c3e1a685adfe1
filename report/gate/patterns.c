#include "gate/patterns.h"

#include "base/text.h"

#include <string.h>

struct known_text {
    const char *whole;
    const char *own_part; /* of a path: without the folders in which the checkout lies */
    const struct pattern *last_tried;
    bool matched;
};

/* A frame, made ready for matching, with the stacks that contain it. */
struct subject {
    struct known_text *texts[4];
    const struct frame *frame;
    LIST(struct prepared *) stacks;
};

const char *pattern_parse(struct pattern *pattern, char *text)
{
    size_t length = strlen(text);
    if (length > 1 && strchr("\"'", *text) && text[length - 1] == *text) {
        text[length - 1] = '\0';
        text++;
    }
    *pattern = (struct pattern){text, NULL, 0};
    const char *colon = strrchr(text, ':');
    if (colon && colon > text && option_number(colon + 1, 1, UINT32_MAX, &pattern->line))
        pattern->file = pool_format("%.*s$", (int)(colon - text), text);
    return *text ? NULL : "the pattern is empty; * matches everything";
}

static const char *own_part_of(const char *path, const char *root)
{
    const char *part = path;
    for (size_t i = 0; path[i] && (path[i] == root[i] || (!root[i] && path[i] == '/')); i++) {
        part = path[i] == '/' ? path + i + 1 : part;
        if (!root[i])
            break;
    }
    return part;
}

static struct known_text *know(struct matcher *matcher, const char *text, bool is_path)
{
    struct known_text *known =
        map_value(&matcher->texts, hash_text(0, text), is_path, sizeof *known);
    if (text && !known->whole)
        *known = (struct known_text){text, is_path ? own_part_of(text, matcher->root) : NULL, NULL,
                                     false};
    return known;
}

const struct prepared *patterns_prepare(struct matcher *matcher, const struct stack *stack)
{
    struct prepared *prepared = map_value(&matcher->stacks, (uintptr_t)stack, 0, sizeof *prepared);
    if (prepared->frames)
        return prepared;
    prepared->frames = pool_allocate(stack->depth, sizeof(struct subject *));
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        struct subject *subject = prepared->frames[i] =
            map_value(&matcher->frames, (uintptr_t)frame, 0, sizeof *subject);
        if (!subject->frame) {
            *subject = (struct subject){
                {know(matcher, frame->function, false), know(matcher, frame->file, true),
                 know(matcher, frame->module, true), know(matcher, frame->legacy_name, false)},
                .frame = frame};
            APPEND(matcher->subjects, subject);
        }
        APPEND(subject->stacks, prepared);
    }
    return prepared;
}

/*
 * Only a pattern with a slash is tried against the folders above the checkout. In a pattern with a
 * slash or a dot, ^ matches after any slash of the path, as well as at its start.
 */
static bool matches_path(const char *pattern, const struct known_text *path)
{
    const char *rest = strchr(pattern, '/') ? path->whole : path->own_part;
    bool may_skip_folders = *pattern == '^' && strpbrk(pattern, "/.");
    for (; rest && !text_matches(pattern, rest); rest++)
        if (!may_skip_folders || !(rest = strchr(rest, '/')))
            return false;
    return rest;
}

bool pattern_matches(const struct pattern *pattern, struct subject *frame)
{
    for (size_t i = 0; i < COUNT_OF(frame->texts); i++) {
        struct known_text *known = frame->texts[i];
        if (known->last_tried != pattern)
            known->matched = known->own_part ? matches_path(pattern->text, known)
                                             : text_matches(pattern->text, known->whole);
        known->last_tried = pattern;
        if (known->matched)
            return true;
    }
    return pattern->file && pattern->line == frame->frame->line &&
           matches_path(pattern->file, frame->texts[1]);
}

void patterns_find(struct matcher *matcher, const struct pattern *pattern)
{
    FOR_EACH(subject, matcher->subjects)
        if (pattern_matches(pattern, *subject))
            FOR_EACH(stack, (*subject)->stacks)
                (*stack)->found = pattern;
}
