#include "diagnose/affinity.h"

#include "base/text.h"
#include "symbols/stacks.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
    FRAMES_NAMED = 4,
    MAX_WORDS = 16,
    LIVES_COMPARED = 512,
};

/* The weights are in one unit: blame.c calls a difference of less than a few of them a doubt. */
static const double SHARED_CALLER = 2, STEP_APART = 0.6, LOPSIDED = 0.5, SAME_FUNCTION = 3,
                    SAME_WORDS = 7, SAME_FILE = 1, NEAR_LINES = 4, TOGETHER = 12, SAME_COUNT = 4,
                    NESTED = 1, OUT_OF_ORDER = 25, SAME_THREAD = 0.75, NEVER_BALANCED = 1.5,
                    CREATE_IS_MATCHED = 0.5, UNWRAPPING = 2;

/* A stack's own frames, outermost first: the system's and vendors' say nothing about pairing. */
struct path {
    const struct frame *frames[64];
    size_t depth;
};

static struct path path_of(const struct stack *stack)
{
    struct path path = {.depth = 0};
    size_t outermost = stack->depth - stack->site > COUNT_OF(path.frames)
                           ? stack->site + COUNT_OF(path.frames)
                           : stack->depth;
    for (size_t i = outermost; i-- > stack->site;)
        if (!stack->frames[i]->is_foreign || i == stack->site)
            path.frames[path.depth++] = stack->frames[i];
    return path;
}

struct words {
    uint64_t hashes[MAX_WORDS];
    size_t count;
};

/* Words that say which way a function works, and so differ between partners. */
static bool is_direction(const char *word)
{
    static const char list[] =
        " retain release acquire ref unref hold drop init fini deinit create destroy make free new "
        "delete open close begin end start stop get put take give add remove push pop attach "
        "detach "
        "setup teardown cleanup alloc dealloc finish dispose operator ";
    const char *found = strstr(list, word);
    while (found && (found[-1] != ' ' || found[strlen(word)] != ' '))
        found = strstr(found + 1, word);
    return found;
}

static bool has_word(const struct words *words, uint64_t hash)
{
    for (size_t i = 0; i < words->count; i++)
        if (words->hashes[i] == hash)
            return true;
    return false;
}

static void add_words(struct words *words, const char *name)
{
    while (name && *name) {
        char word[32];
        size_t length = 0;
        for (; isalnum((unsigned char)*name) && length + 1 < sizeof word; name++) {
            if (length && isupper((unsigned char)*name) && !isupper((unsigned char)name[-1]))
                break;
            word[length++] = (char)tolower((unsigned char)*name);
        }
        word[length] = '\0';
        name += !length;
        uint64_t hash = hash_text(0, word);
        if (length && words->count < MAX_WORDS && !has_word(words, hash) && !is_direction(word))
            words->hashes[words->count++] = hash;
    }
}

static double word_overlap(const struct words *left, const struct words *right)
{
    size_t shared = 0;
    for (size_t i = 0; i < left->count; i++)
        shared += has_word(right, left->hashes[i]);
    return shared ? (double)shared / (double)(left->count + right->count - shared) : 0;
}

static size_t name_frames(const struct path *path, size_t first, struct words *names)
{
    size_t count = 0;
    for (; count < FRAMES_NAMED && path->depth - count > first; count++) {
        names[count].count = 0;
        add_words(&names[count], path->frames[path->depth - 1 - count]->function);
    }
    return count;
}

/* Partners such as cache_open and cache_close may lie beneath a wrapper that everybody uses. */
static double name_likeness(const struct path *left, const struct path *right, size_t first)
{
    struct words left_names[FRAMES_NAMED], right_names[FRAMES_NAMED];
    size_t left_count = name_frames(left, first, left_names);
    size_t right_count = name_frames(right, first, right_names);
    double likeness = 0;
    for (size_t l = 0; l < left_count; l++) {
        double best = 0;
        for (size_t r = 0; r < right_count; r++)
            best = fmax(best, word_overlap(&left_names[l], &right_names[r]) /
                                  (1 + fabs((double)l - (double)r)));
        likeness += best / (double)(1 + l);
    }
    return likeness;
}

static double nearness(const struct frame *acquire, const struct frame *release)
{
    if (!acquire->file || !text_equal(acquire->file, release->file))
        return 0;
    double lines = fabs((double)release->line - (double)acquire->line);
    /* A release tends to be written below its acquire. */
    return SAME_FILE + NEAR_LINES / (1 + lines / (release->line >= acquire->line ? 8 : 2));
}

static double affinity_of_paths(struct path left, struct path right)
{
    if (!left.depth || !right.depth)
        return 0;
    size_t shared = 0;
    while (shared + 1 < left.depth && shared + 1 < right.depth &&
           left.frames[shared]->place == right.frames[shared]->place)
        shared++;
    /* The paths part within one function, unless they are on different threads. */
    bool meet = left.frames[shared]->routine == right.frames[shared]->routine;
    size_t common = shared + meet;
    double left_rest = (double)(left.depth - common), right_rest = (double)(right.depth - common);

    double score = SHARED_CALLER * (double)common - STEP_APART * fmin(left_rest + right_rest, 8) -
                   LOPSIDED * fmin(fabs(left_rest - right_rest), 4);
    if (left.depth == common && right.depth == common)
        return score + SAME_FUNCTION + SAME_WORDS +
               nearness(left.frames[shared], right.frames[shared]);
    score += SAME_WORDS * name_likeness(&left, &right, common);

    return score + nearness(left.frames[left.depth - 1], right.frames[right.depth - 1]);
}

double affinity_of_stacks(const struct stack *acquire, const struct stack *release)
{
    return affinity_of_paths(path_of(acquire), path_of(release));
}

/* A wrapper that many callers share stands for each of them, so pairs are also tried without it. */
static double affinity_through_wrappers(struct lives *lives, const struct stack *acquire,
                                        const struct stack *release)
{
    struct path left = path_of(acquire), right = path_of(release);
    size_t left_depth = left.depth, right_depth = right.depth;
    size_t left_least = left_depth - (left_depth > 1 && lives_share_site(lives, acquire));
    size_t right_least = right_depth - (right_depth > 1 && lives_share_site(lives, release));
    double best = -INFINITY;
    for (left.depth = left_least; left.depth <= left_depth; left.depth++)
        for (right.depth = right_least; right.depth <= right_depth; right.depth++)
            best =
                fmax(best, affinity_of_paths(left, right) -
                               UNWRAPPING * (left.depth < left_depth || right.depth < right_depth));
    return best;
}

/* 1 when two stacks did equally much to every handle, and 0 when they never met on another. */
static double agreement(const struct appearances *left, const struct appearances *right)
{
    size_t l = 0, r = 0, lives = 0;
    double agreed = 0;
    for (; (l < left->list.count || r < right->list.count) && lives < LIVES_COMPARED; lives++) {
        uint32_t left_life = l < left->list.count ? left->list.items[l].life : UINT32_MAX;
        uint32_t right_life = r < right->list.count ? right->list.items[r].life : UINT32_MAX;
        if (left_life == right_life)
            agreed += left->list.items[l].count == right->list.items[r].count ? 1 : 0.4;
        l += left_life <= right_life;
        r += right_life <= left_life;
    }
    /* One life is the one in question, and tells nothing. */
    return lives > 1 ? fmax(agreed - 0.4, 0) / ((double)lives - 0.4) : 0;
}

static double lasting_affinity(struct lives *lives, ledger_ref acquire, ledger_ref release)
{
    void **known = map_slot(&lives->affinities, acquire, release);
    if (!*known) {
        const struct stack *left = stack_resolve(lives->recording, acquire);
        const struct stack *right = stack_resolve(lives->recording, release);
        double *score = *known = pool_allocate(1, sizeof *score);
        double together = agreement(lives_of_stack(lives, acquire), lives_of_stack(lives, release));
        *score = TOGETHER * together * together +
                 (left && right ? affinity_through_wrappers(lives, left, right) : 0);
    }
    return *(double *)*known;
}

double affinity_of_acts(struct lives *lives, const struct act *acquire, const struct act *release,
                        uint64_t surplus)
{
    double score = release->stack ? lasting_affinity(lives, acquire->stack, release->stack) : 0;
    if (release->last < acquire->first)
        score -= OUT_OF_ORDER;
    if (acquire->count == release->count)
        score += acquire->count > 1 ? SAME_COUNT : SAME_COUNT / 2;
    /* References that leak inside a pair raise the level at which it closes. */
    uint64_t rise = (uint64_t)release->level - acquire->level;
    if ((rise == 0 || rise == surplus) && acquire->first < release->first)
        score += NESTED;
    return score + (acquire->thread == release->thread ? SAME_THREAD : 0);
}

double affinity_for_nothing(struct lives *lives, const struct act *acquire)
{
    return (lives_of_stack(lives, acquire->stack)->in_balanced ? 0 : NEVER_BALANCED) -
           (acquire->role == ROLE_CREATE ? CREATE_IS_MATCHED : 0);
}
