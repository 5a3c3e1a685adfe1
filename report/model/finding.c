#include "model/finding.h"

#include "base/map.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_RELATED = 12
};

const struct kind_info kinds[KIND_COUNT] = {
    [KIND_USE_AFTER_RELEASE] = {"use-after-release", SEVERITY_ERROR, true,
                                "A handle was passed to a call after its last reference went."},
    [KIND_OVER_RELEASE] = {"over-release", SEVERITY_ERROR, true,
                           "A handle was released more often than it was owned."},
    [KIND_EARLY_RELEASE] = {"early-release", SEVERITY_ERROR, true,
                            "A parent was destroyed before its children."},
    [KIND_LATE_RELEASE] = {"late-release", SEVERITY_ERROR, true,
                           "A handle was released after its runtime had gone."},
    [KIND_CRASH] = {"crash", SEVERITY_ERROR, true, "The program crashed after a call failed."},
    [KIND_HANG] = {"hang", SEVERITY_ERROR, true, "The program did not end after a call failed."},
    [KIND_LEAK] = {"leak", SEVERITY_ERROR, false,
                   "A handle was still owned after all exit handlers and destructors."},
    [KIND_LIMIT] = {"limit", SEVERITY_ERROR, false,
                    "More handles or bytes were held at once than the budget allows."},
    [KIND_EXHAUSTION] = {"exhaustion", SEVERITY_WARNING, true,
                         "A call was refused for lack of memory or resources."},
    [KIND_HOARD] = {"hoard", SEVERITY_WARNING, false,
                    "One site kept growing, or held very many handles, before it released them."},
    [KIND_LIVE] = {"live", SEVERITY_WARNING, false,
                   "A handle was held by a process that died or is still running."},
    [KIND_KEPT] = {"kept", SEVERITY_NOTE, false,
                   "Someone else's library made a handle, and still held it at exit."},
    [KIND_RELEASED_AT_EXIT] = {"released-at-exit", SEVERITY_NOTE, false,
                               "A handle was released only by an exit handler."},
};

const char *const severity_names[SEVERITY_COUNT] = {"error", "warning", "note"};
const char *const holder_names[] = {"unknown", "held", "lost"};
const char *const confidence_names[] = {"certain", "likely", "unsure"};
const char *const trend_names[] = {NULL, "plateau", "growing"};
const char *const role_names[] = {[ROLE_CREATE] = "create",
                                  [ROLE_RETAIN] = "retain",
                                  [ROLE_RELEASE] = "release",
                                  [ROLE_LEND] = "lend",
                                  [ROLE_REFUSED] = "refused"};

const struct relation_info relations[] = {
    [RELATION_SUSPECT] = {"suspect", "or else, since the evidence is not clear, this"},
    [RELATION_CREATED] = {"created", "created by"},
    [RELATION_LENT] = {"lent", "only lent by"},
    [RELATION_RELEASED] = {"released", "last released by"},
    [RELATION_RELEASED_AGAIN] = {"released-again", "then released again by"},
    [RELATION_CHILD_CREATED] = {"child-created", "a child still alive was created by"},
    [RELATION_PARENT_DESTROYED] = {"parent-destroyed", "still alive at the parent's"},
};

/*
 * A fingerprint identifies a finding across builds and machines. So it leaves out line numbers,
 * folders and addresses, and the frames of the system and of runtimes. Baselines store
 * fingerprints, so the way in which they are computed must not change.
 */
const char *fingerprint_of(enum finding_kind kind, const char *type, const struct stack *stack)
{
    /* To match older baselines, `kept` is hashed as `leak`, and tail calls are skipped. */
    uint64_t hash = hash_text(hash_text(0, kinds[kind == KIND_KEPT ? KIND_LEAK : kind].name), type);
    hash = hash_text(hash, stack->call);
    for (size_t i = stack->first_own; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if ((frame->is_foreign && i > stack->first_own) || frame->is_tail_call)
            continue;
        const char *name = text_base_name(frame->file ? frame->file : frame->module);
        char *origin = copy_text(name ? name : ""), *version = strstr(origin, ".so.");
        if (version)
            *version = '\0';
        hash = hash_text(hash_text(hash, frame->legacy_name ? frame->legacy_name : frame->function),
                         origin);
        free(origin);
    }
    return pool_format("%016" PRIx64, hash);
}

void finding_add_size(struct finding *finding, uint64_t extra_references, uint64_t bytes)
{
    struct share *share = &finding->shares.items[finding->shares.count - 1];
    finding->extra_references += extra_references;
    share->extra_references += extra_references;
    finding->bytes += bytes;
    share->bytes += bytes;
}

void finding_note_maker(struct finding *finding, ledger_ref stack)
{
    struct share *share = &finding->shares.items[finding->shares.count - 1];
    if (!share->first_made || stack < share->first_made)
        share->first_made = stack;
}

void finding_pin(struct finding *finding, const char *type, uint64_t count)
{
    FOR_EACH(pin, finding->pins) {
        if (text_equal(pin->type, type)) {
            pin->count += count;
            return;
        }
    }
    APPEND(finding->pins, (struct pin){type, count});
}

void finding_relate(struct finding *finding, enum relation relation, const struct stack *stack)
{
    if (!stack || finding->related.count >= MAX_RELATED)
        return;
    FOR_EACH(related, finding->related)
        if (related->relation == relation &&
            (relation != RELATION_SUSPECT || related->stack->key == stack->key))
            return;
    APPEND(finding->related, (struct related){relation, stack});
}

const struct stack *finding_related(const struct finding *finding, enum relation relation)
{
    FOR_EACH(related, finding->related)
        if (related->relation == relation)
            return related->stack;
    return NULL;
}

const struct holding *finding_leading_holder(const struct finding *finding)
{
    const struct holding *lead = NULL;
    holding_list holders =
        finding->shortage.moment ? finding->shortage.moment->largest : (holding_list){0};
    /* If the refused call asked for no memory, it has more likely run out of handles. */
    bool is_by_count = !finding->bytes;
    FOR_EACH(holder, holders) {
        uint64_t share = is_by_count ? holder->count * 100 / (finding->shortage.moment->count + 1)
                                     : holder->bytes / (finding->shortage.moment->bytes / 100 + 1);
        int growth_order = lead ? ORDER(holder->is_growing && share > 0, lead->is_growing) : 1;
        if (growth_order > 0 || (!growth_order && is_by_count && holder->count > lead->count))
            lead = holder;
    }
    return lead;
}

static bool has_run_out(const struct finding *finding)
{
    return finding->kind == KIND_EXHAUSTION && !finding->is_only_note;
}

/*
 * Findings that are neither suppressed nor in the baseline come first. Among them, an exhaustion
 * leads, since it is why the user ran refaudit. Then comes the earliest misuse, as later trouble
 * may follow from it, and then the findings that hold most.
 */
int finding_compare(const struct finding *left, const struct finding *right)
{
    bool both_misuse = kinds[left->kind].counts_calls && kinds[right->kind].counts_calls;
    int order = ORDER(finding_is_open(right), finding_is_open(left));
    if (!order)
        order = ORDER(has_run_out(right), has_run_out(left));
    if (!order)
        order = ORDER(finding_severity(left), finding_severity(right));
    if (!order)
        order = both_misuse ? ORDER(left->order, right->order) : ORDER(left->kind, right->kind);
    if (!order)
        order = ORDER(right->usage.growth, left->usage.growth);
    if (!order && left->kind == KIND_HOARD)
        order = ORDER(right->bytes, left->bytes);
    if (!order)
        order = ORDER(right->count, left->count);
    if (!order)
        order = ORDER(right->bytes, left->bytes);
    if (!order)
        order = ORDER(stack_site(left->stack)->line, stack_site(right->stack)->line);
    return order ? order : ORDER(left->stack->key, right->stack->key);
}

uint64_t finding_fold_key(const struct finding *finding)
{
    const struct stack *stack = finding->stack;
    uint64_t key = hash_text(hash_text(finding->kind, finding->type.name), stack->call);
    return hash_number(hash_number(key + finding->usage.is_backlog, stack_site(stack)->place),
                       stack->wrapped_by ? stack->wrapped_by->place : 0);
}

static int compare_paths(const void *left_place, const void *right_place)
{
    const struct holder_path *left = left_place, *right = right_place;
    int order = ORDER(right->count, left->count);
    return order ? order : strcmp(left->text, right->text);
}

void holder_paths_add(struct holder_paths *sum, struct holder_paths more)
{
    struct holder_paths all = {.searched = sum->searched + more.searched,
                               .is_estimate = sum->is_estimate || more.is_estimate};
    struct map_entry *places = NULL;
    for (size_t i = 0; i < sum->list.count + more.list.count; i++) {
        struct holder_path path =
            i < sum->list.count ? sum->list.items[i] : more.list.items[i - sum->list.count];
        size_t *place = map_value(&places, hash_text(0, path.text), 0, sizeof *place);
        if (*place && all.list.items) {
            all.list.items[*place - 1].count += path.count;
        } else {
            APPEND(all.list, path);
            *place = all.list.count;
        }
    }
    SORT(all.list, compare_paths);
    all.list.count = all.list.count < MOST_PATHS ? all.list.count : MOST_PATHS;
    *sum = all;
}

const struct holder_path *finding_main_path(const struct finding *finding)
{
    const struct holder_path *path = finding->paths.list.count ? finding->paths.list.items : NULL;
    return path && 2 * path->count >= finding->paths.searched ? path : NULL;
}
