#include "scan/scan.h"

#include "base/helper.h"
#include "base/settings.h"
#include "handles/followed.h"
#include "handles/state.h"
#include "ledger/catalog.h"
#include "ledger/notes.h"
#include "linker/loader.h"
#include "scan/heaps/blocks.h"
#include "scan/paths/graph.h"
#include "scan/paths/graph_record.h"
#include "scan/python/python_paths.h"
#include "scan/roots.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* A smaller handle is an index. Memory is full of small numbers, so it cannot be sought. */
    LEAST_ADDRESS = 1 << 16,
    /* If there are more handles than this, paths are recorded only for a sample of them. */
    MOST_SAMPLES = 20000,
    LEAST_SAMPLES_OF_SITE = 4,
};

struct target {
    struct ledger_handle *handle;
    uintptr_t address;
    ledger_ref gauge;
    bool is_wanted;
    struct sought *sought;
};

static PER_PROCESS uint8_t lock;
static GROWING(struct target) targets;
static volatile size_t next_layer_handle, rounds;
static uint64_t deadline_ns, settle_ns;
static bool counts_slots, is_for_followed;
static volatile bool knows_what_is_held;
static THREAD_LOCAL uint32_t first_checkpoint;

static bool is_pooled(const struct ledger_handle *handle)
{
    return api_types[LOAD(handle->head.tag)].flags & TYPE_IS_POOLED;
}

static bool is_unjudged(const struct ledger_handle *handle)
{
    return LOAD(handle->count) && LOAD(handle->gauge) && !is_pooled(handle) &&
           handle->checkpoint >= first_checkpoint &&
           !(handle_flags(handle) & (HANDLE_HELD | HANDLE_LOST));
}

static bool any_is_unjudged(void)
{
    for (ledger_ref ref = 0; (ref = ledger_next(ref, LEDGER_HANDLE));)
        if (is_unjudged(ledger_at(ref)))
            return true;
    return false;
}

static uint8_t api_of(const struct target *target)
{
    return api_types[LOAD(target->handle->head.tag)].api;
}

static void consider_as_sample(const struct target *target)
{
    if (!target->sought || !target->gauge || !(target->is_wanted || is_pooled(target->handle)))
        return;
    size_t for_all = (targets.count + MOST_SAMPLES - 1) / MOST_SAMPLES;
    size_t for_site =
        ((struct ledger_gauge *)ledger_at(target->gauge))->peak / LEAST_SAMPLES_OF_SITE;
    size_t stride = for_site < for_all ? for_site + !for_site : for_all;
    bool has_many_references = LOAD(target->handle->count) > SPARE_REFERENCES;
    counts_slots |= has_many_references;
    if (has_many_references || (mix(target->address) >> 20) % stride == 0)
        graph_add_sample(target->sought, target->gauge, has_many_references ? 1 : (uint32_t)stride);
}

static bool list_targets(void)
{
    targets.count = targets.capacity = next_layer_handle = rounds = 0;
    counts_slots = knows_what_is_held = false;
    graph_begin();
    for (ledger_ref ref = 0; (ref = ledger_next(ref, LEDGER_HANDLE));) {
        struct ledger_handle *handle = ledger_at(ref);
        if (LOAD(handle->count) || LOAD(handle->children))
            PUSH(targets, (struct target){handle, LOAD(handle->address), LOAD(handle->gauge),
                                          is_for_followed ? followed_birth(handle) != 0
                                                          : is_unjudged(handle),
                                          NULL});
    }
    if (!search_begin(targets.count))
        return false;
    for (struct target *target = targets.items; target < targets.items + targets.count; target++) {
        bool is_gone = handle_flags(target->handle) & HANDLE_SUPERSEDED;
        if (target->address >= LEAST_ADDRESS && !(target->address & HANDLE_MADE_UP))
            target->sought = search_add_handle(target->address, api_of(target), target->is_wanted,
                                               !is_gone && !apis[api_of(target)].is_layer);
        bool has_parts = api_types[LOAD(target->handle->head.tag)].flags & TYPE_IS_KNOWN_BY_PARTS;
        if (target->sought && has_parts && LOAD(target->handle->extent.part))
            search_add_part(LOAD(target->handle->extent.part), target->sought);
        if (!is_for_followed)
            consider_as_sample(target);
        else if (target->sought)
            target->sought->is_sample = target->is_wanted;
    }
    trail.keeps_every_slot = is_for_followed;
    return true;
}

/*
 * Makes each handle of a higher layer a root. The handles inside that object count as held by it,
 * even if it is itself lost.
 */
static void add_layer_handles(void)
{
    while (next_layer_handle < targets.count) {
        const struct target *target = &targets.items[next_layer_handle++];
        bool is_memory = api_types[LOAD(target->handle->head.tag)].flags & TYPE_IS_SIZED;
        if (target->sought && apis[api_of(target)].is_layer && !is_memory)
            search_add_block(target->address,
                             (struct origin){target->gauge, HOLDER_HANDLE, api_of(target)});
    }
}

static bool add_roots(void)
{
    if (rounds == 0) {
        roots_add_likely();
        add_layer_handles();
    } else if (rounds == 1) {
        roots_add_rest();
    }
    return rounds++ < 2;
}

static bool must_settle(void)
{
    return ledger_now_ns() >= settle_ns;
}

static bool are_most_named_by_script(void)
{
    size_t named = 0;
    for (size_t i = 0; i < graph.samples.count; i++)
        named += graph.samples.items[i].sought->script_path != NULL;
    return 2 * named > graph.samples.count;
}

static int be_helper(void)
{
    /*
     * Close the helper's copies of the program's descriptors. They would keep a pipe or a socket
     * open after another thread has closed it.
     */
    syscall(SYS_close_range, 0, ~0U, 0);
    search_prepare();
    if (is_for_followed) {
        search_run(add_roots, true, must_settle);
        search_lost_blocks(roots_add_drivers);
        knows_what_is_held = trail.saw_every_slot && !scratch_ran_out();
        return 0;
    }
    python_paths_find();
    bool needs_verdict = settle_ns == UINT64_MAX;
    if (needs_verdict || !are_most_named_by_script())
        search_run(add_roots, counts_slots && needs_verdict, must_settle);
    knows_what_is_held = !scratch_ran_out();
    if (!knows_what_is_held)
        return 0;
    search_lost_blocks(roots_add_drivers);
    graph_choose();
    return 0;
}

static bool has_time(void)
{
    return ledger_now_ns() < deadline_ns;
}

static void name_holder(struct ledger_gauge *site, struct origin origin)
{
    /* Prefer a global as the holder: a value on a thread's stack may only be passing through. */
    if (site->holder_kind && site->holder_kind <= origin.kind)
        return;
    site->holder = origin.value;
    if (origin.kind == HOLDER_GLOBAL) {
        struct image *image = image_at(origin.value);
        site->holder =
            (uint64_t)catalog_module(image) << FRAME_SHIFT | (origin.value - image->elf.bias);
    }
    STORE(site->holder_kind, (uint8_t)origin.kind);
}

static void write_result(const struct target *target, bool is_finished)
{
    struct ledger_handle *handle = target->handle;
    struct ledger_gauge *site = ledger_at(target->gauge);
    bool is_held = target->sought && target->sought->found_from.kind;
    if (is_held)
        name_holder(site, target->sought->found_from);
    record_lock(&handle->lock);
    if (is_unjudged(handle) && handle->address == target->address &&
        handle->gauge == target->gauge) {
        if (is_held) {
            state_apply(handle, HANDLE_IS_FOUND);
            site->found_held++;
        } else if (!target->sought) {
            state_apply(handle, HANDLE_IS_NO_ADDRESS);
        } else if (is_finished) {
            state_apply(handle, HANDLE_IS_NOT_FOUND);
            site->found_lost++;
        }
    }
    record_unlock(&handle->lock);
}

static void note_doubt(void)
{
    const char *doubt = blocks_doubt();
    for (size_t i = 0; !doubt && i < targets.count; i++) {
        const struct sought *sought = targets.items[i].sought;
        if (sought && sought->found_from.kind && !sought->is_in_known_block)
            doubt = "a handle was seen only in memory that no known allocator has handed out";
    }
    if (doubt)
        notes_add(NOTE_SCAN_UNSURE, doubt);
}

static uintptr_t address_of(const struct sighting *sighting)
{
    return trail.visits.items[sighting->visit].start + sighting->word * sizeof(uintptr_t);
}

/*
 * Describes a word that holds a handle. If the word is in a heap block, its `leads` are the global
 * from which the search came, if any, and then the addresses of pointers to that block.
 */
static struct ledger_slot describe_slot(const struct sighting *sighting)
{
    const struct visit *visit = &trail.visits.items[sighting->visit];
    struct ledger_slot slot = {.address = address_of(sighting)};
    if (visit->parent == NO_VISIT && visit->origin.kind != HOLDER_NONE) {
        slot.address += visit->origin.kind == HOLDER_THREAD ? SLOT_IS_ON_STACK : 0;
        return slot;
    }
    struct span block = visit_span(visit);
    /*
     * Memory whose blocks are not known is read in whole pages. That tells it from an allocator's
     * block, which starts after a header.
     */
    slot.address += (block.start | block.end) % SCAN_PAGE ? 0 : SLOT_IS_UNBOUNDED;
    slot.block = block.start;
    slot.block_end = block.end;
    size_t count = 0;
    if (visit->origin.kind == HOLDER_GLOBAL)
        slot.leads[count++] = visit->origin.value;
    for (size_t i = 0; i < trail.pointers.count && count < SLOT_LEADS; i++)
        if (span_holds(block, trail.pointers.items[i].value))
            slot.leads[count++] = address_of(&trail.pointers.items[i]);
    return slot;
}

static void record_slots(const struct target *target)
{
    GROWING(struct ledger_slot) slots = {0};
    /* Collect one slot more than can be recorded, which shows that there are too many. */
    for (size_t i = 0; i < trail.slots.count && slots.count <= MOST_FOLLOWED_SLOTS; i++)
        if (trail.slots.items[i].value == target->address)
            PUSH(slots, describe_slot(&trail.slots.items[i]));
    if (!scratch_ran_out())
        followed_add_slots(target->handle, slots.items, slots.count);
}

/* Returns why it could not finish, or NULL. */
static const char *scan(const struct scan_request *request)
{
    if (loader_is_under_valgrind())
        return "it cannot run under valgrind";
    is_for_followed = request->is_for_followed;
    deadline_ns = ledger_now_ns() + request->most_ns;
    /*
     * A search that only records paths settles for what it has after half its time. One that judges
     * handles as held or lost has to finish.
     */
    settle_ns =
        request->cause > SEARCH_AT_CHECKPOINT ? deadline_ns - request->most_ns / 2 : UINT64_MAX;
    if (!regions_read() || !list_targets())
        return scratch_ran_out() ? "there was not enough memory" : "/proc is not mounted";
    /* Make fork wait, or the child would inherit the dynamic linker's lock while it is held. */
    int cancel_state = slow_work_begin();
    roots_survey(request->live_stack);
    python_paths_prepare();
    slow_work_end(cancel_state);
    STORE(ledger_header()->pauses.has_helper, 1);
    int outcome = helper_run(be_helper, scratch_take(HELPER_STACK_SIZE), has_time, true);
    STORE(ledger_header()->pauses.has_helper, 0);
    const char *trouble = outcome == HELPER_NOT_STARTED || outcome == HELPER_NOT_ALLOWED
                              ? "no helper process could be started"
                          : knows_what_is_held ? NULL
                          : scratch_ran_out()  ? "there was not enough memory"
                          : has_time()         ? "its helper process was killed"
                                               : "it reached its limit of time (--scan-seconds)";
    for (size_t i = 0; is_for_followed && !trouble && i < targets.count; i++)
        if (targets.items[i].is_wanted && targets.items[i].sought)
            record_slots(&targets.items[i]);
    if (outcome == 0 && !scratch_ran_out() && !is_for_followed)
        graph_record(request->cause, request->frames);
    for (size_t i = 0; request->cause <= SEARCH_AT_CHECKPOINT && i < targets.count; i++)
        if (targets.items[i].is_wanted)
            write_result(&targets.items[i], !trouble);
    if (!trouble && request->cause <= SEARCH_AT_CHECKPOINT)
        note_doubt();
    return trouble;
}

const char *scan_run(const struct scan_request *request)
{
    static sigset_t all;
    sigset_t program_mask;
    int cancel_state;
    first_checkpoint = request->checkpoint;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock_take(&lock);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &program_mask);
    const char *trouble = scan(request);
    scratch_release();
    pthread_sigmask(SIG_SETMASK, &program_mask, NULL);
    lock_drop(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    return trouble;
}

void scan_new_handles(enum ledger_search_cause cause, uintptr_t live_stack, const uintptr_t *words,
                      uint32_t checkpoint)
{
    first_checkpoint = checkpoint;
    static PER_PROCESS bool has_given_up;
    if (!settings.scan_seconds || LOAD(has_given_up) || !any_is_unjudged())
        return;
    if (cause == SEARCH_AT_EXIT && followed_is_any_live())
        scan_run(&(struct scan_request){SEARCH_ON_REQUEST, live_stack, checkpoint,
                                        settings.scan_seconds * 1000000000, NULL, true});
    /* If several threads exit at once, only the first has its local variables named. */
    static struct unwinder unwinder;
    static PER_PROCESS uint8_t unwinder_lock;
    bool has_frames = words && record_try_lock(&unwinder_lock);
    if (has_frames)
        unwinder_run(&unwinder, words, MAX_UNWOUND);
    const char *trouble = scan_run(
        &(struct scan_request){cause, live_stack, checkpoint, settings.scan_seconds * 1000000000,
                               has_frames ? &unwinder.stack : NULL, false});
    if (trouble) {
        notes_add(NOTE_SCAN_UNFINISHED, trouble);
        STORE(has_given_up, true);
    }
}

void scan_forget(void)
{
    for (ledger_ref ref = 0; (ref = ledger_next(ref, LEDGER_HANDLE));) {
        struct ledger_handle *handle = ledger_at(ref);
        if (!(handle_flags(handle) & (HANDLE_HELD | HANDLE_LOST)))
            continue;
        record_lock(&handle->lock);
        state_apply(handle, HANDLE_AWAITS_NEW_SEARCH);
        record_unlock(&handle->lock);
    }
    for (ledger_ref ref = 0; (ref = ledger_next(ref, LEDGER_GAUGE));) {
        struct ledger_gauge *site = ledger_at(ref);
        site->found_held = site->found_lost = site->holder_kind = 0;
    }
}
