#include "words/folds.h"

#include "base/text.h"

static void add_to_fold(struct fold *fold, const struct finding *finding, struct map_entry **seen)
{
    struct finding *sum = &fold->sum;
    if (!fold->parts.count) {
        *sum = *finding;
        sum->count = sum->bytes = sum->usage.completed = sum->usage.created = 0;
        sum->extra_references = sum->usage.growth = 0;
        sum->gate.in_baseline = (struct amount){0};
        sum->paths = (struct holder_paths){0};
        sum->pins.count = sum->shares.count = 0;
    }
    APPEND(fold->parts, finding);
    sum->blame.faulty_library = finding->blame.faulty_library ? sum->blame.faulty_library : NULL;
    sum->count += sum->kind != KIND_LIMIT || !sum->count ? finding->count : 0;
    bool is_of_one_moment = sum->kind == KIND_LIMIT || sum->kind == KIND_EXHAUSTION;
    sum->bytes += !is_of_one_moment || fold->parts.count == 1 ? finding->bytes : 0;
    sum->holder = finding->holder.state > sum->holder.state ? finding->holder : sum->holder;
    if (finding->paths.searched && (!is_of_one_moment || fold->parts.count == 1))
        holder_paths_add(&sum->paths, finding->paths);
    sum->usage.completed += finding->usage.completed;
    sum->usage.created += finding->usage.created;
    sum->extra_references += finding->extra_references;
    sum->usage.growth += finding->usage.growth;
    amount_add(&sum->gate.in_baseline, finding->gate.in_baseline, 1);
    FOR_EACH(share, finding->shares) {
        size_t *place = map_value(seen, (uintptr_t)fold, (uintptr_t)share->process, sizeof *place);
        if (!*place) {
            APPEND(sum->shares, (struct share){.process = share->process});
            *place = sum->shares.count;
        }
        sum->shares.items[*place - 1].count += share->count;
        sum->shares.items[*place - 1].extra_references += share->extra_references;
        sum->shares.items[*place - 1].bytes += share->bytes;
    }
    /* Several stacks mostly pin the same parents, so take the largest count rather than the sum. */
    FOR_EACH(pin, finding->pins) {
        finding_pin(sum, pin->type, 0);
        FOR_EACH(known, sum->pins)
            if (text_equal(known->type, pin->type) && known->count < pin->count)
                known->count = pin->count;
    }
}

fold_list folds_of(const struct report *report, uint64_t (*key_of)(const struct finding *finding))
{
    fold_list folds = {0};
    struct map_entry *by_key = NULL, *seen = NULL;
    FOR_EACH(finding, report->findings) {
        uint64_t key = key_of(*finding);
        void **slot = key ? map_slot(&by_key, key, 0) : NULL;
        if (slot && !*slot) {
            struct fold *fold = *slot = pool_allocate(1, sizeof *fold);
            fold->rank = folds.count;
            APPEND(folds, fold);
        }
        if (slot)
            add_to_fold(*slot, *finding, &seen);
    }
    return folds;
}

fold_list folds_by_cycle(fold_list folds)
{
    fold_list shown = {0};
    struct map_entry *by_cycle = NULL;
    FOR_EACH(fold, folds) {
        const struct finding *sum = &(*fold)->sum;
        const struct holder_path *path = finding_main_path(sum);
        struct fold **first =
            path && path->ring_links && path->count >= sum->paths.searched
                ? (struct fold **)map_slot(&by_cycle, hash_text(0, path->ring_links), sum->kind)
                : NULL;
        if (first && *first) {
            APPEND((*first)->in_same_cycle, sum);
            continue;
        }
        if (first)
            *first = *fold;
        APPEND(shown, *fold);
    }
    return shown;
}
