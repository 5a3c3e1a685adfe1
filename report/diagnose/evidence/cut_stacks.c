#include "diagnose/evidence/cut_stacks.h"

enum {
    MAX_COMPARED = 64
};

typedef LIST(struct candidate *) candidate_pointers;

/* A script's frames are kept even when the native ones beneath them are cut. */
static bool lacks_outer_frames(const struct stack *stack)
{
    return stack->is_cut && !stack->language;
}

struct overlap {
    size_t length;
    size_t beyond; /* how many frames the longer stack has outside the overlap */
};

/* Finds the longest run of frames that begins at the outer end of `cut` and is also in `longer`. */
static struct overlap find_overlap(const struct stack *cut, const struct stack *longer)
{
    struct overlap best = {0};
    for (size_t beyond = 0; beyond + best.length < longer->depth; beyond++) {
        size_t length = 0;
        while (length < cut->depth && beyond + length < longer->depth &&
               cut->frames[cut->depth - 1 - length]->place ==
                   longer->frames[longer->depth - 1 - beyond - length]->place)
            length++;
        if (length > best.length)
            best = (struct overlap){length, beyond};
    }
    return best;
}

static void extend(struct candidate *candidate, const struct stack *longer, size_t beyond)
{
    if (!beyond)
        return;
    struct stack *path = pool_allocate(1, sizeof *path);
    *path = *candidate->path;
    path->depth += beyond;
    path->frames = pool_allocate(path->depth, sizeof *path->frames);
    for (size_t i = 0; i < path->depth; i++)
        path->frames[i] = i < candidate->path->depth
                              ? candidate->path->frames[i]
                              : longer->frames[longer->depth + i - path->depth];
    candidate->path = path;
}

/*
 * Lines the candidate up with the already placed one that it overlaps most. Whichever of the two
 * paths reaches further out lends its outer frames to the other.
 */
static void place(struct candidate *candidate, candidate_pointers placed)
{
    struct overlap best = {0};
    const struct candidate *partner = NULL;
    bool reaches_further = false;
    for (size_t i = placed.count; i-- > 0 && placed.count - i <= MAX_COMPARED;) {
        const struct candidate *other = placed.items[i];
        struct overlap inside = find_overlap(candidate->path, other->path), outside = {0};
        if (other->trunk)
            outside = find_overlap(other->path, candidate->path);
        if (inside.length > best.length)
            best = inside, partner = other, reaches_further = false;
        if (outside.length > best.length)
            best = outside, partner = other, reaches_further = true;
    }
    candidate->trunk = partner ? partner->trunk : placed.count + 1;
    if (partner && !reaches_further)
        extend(candidate, partner->path, best.beyond);
    for (size_t i = 0; reaches_further && i < placed.count; i++)
        if (placed.items[i]->trunk == candidate->trunk)
            extend(placed.items[i], candidate->path, best.beyond);
}

static void sort_out(candidate_list candidates, candidate_pointers *whole, candidate_pointers *cut)
{
    FOR_EACH(candidate, candidates) {
        candidate_pointers *side = lacks_outer_frames(candidate->stack) ? cut : whole;
        candidate->path = candidate->stack;
        APPEND(*side, candidate);
    }
}

void cut_stacks_align(struct candidates *candidates)
{
    candidate_pointers placed = {0}, cut = {0};
    sort_out(candidates->acquires, &placed, &cut);
    sort_out(candidates->releases, &placed, &cut);
    FOR_EACH(candidate, cut) {
        place(*candidate, placed);
        APPEND(placed, *candidate);
    }
}
