#include "handles/history.h"

#include "ledger/names.h"

enum {
    SPARE_BATCH = 256,
    PATTERN_SLOTS = 1 << 14,
    MAX_PATTERN_STEPS = 256,
    /* Counts from this one up are treated as equal, since such call patterns teach nothing new. */
    MANY_TIMES = 3,
    /*
     * Entries at this depth of a tree or below get hints. Few trees but those of contexts and
     * queues are so deep.
     */
    DEEP = 5,
};

static PER_PROCESS struct {
    uint8_t lock;
    /* Batches of spare entries, from threads that end more handles than they retain. */
    ledger_ref batches;
    uint32_t pattern_count;
    uint64_t *patterns;
} shared;

/* Rises whenever a deep tree is freed, which makes all hints to entries invalid. */
static _Alignas(64) uint32_t deep_era;

static struct ledger_entry *entry_at(ledger_ref ref)
{
    return ledger_at(ref);
}

static ledger_ref take_entry(struct handle_cache *cache)
{
    if (!cache->spare_entries && LOAD(shared.batches)) {
        busy_lock_take(&shared.lock);
        cache->spare_entries = shared.batches;
        if (shared.batches) {
            cache->spare_entry_count = SPARE_BATCH;
            STORE(shared.batches, entry_at(shared.batches)->child[1]);
        }
        busy_lock_drop(&shared.lock);
    }
    ledger_ref ref = cache->spare_entries;
    if (!ref)
        return ledger_allocate(&cache->cursor, sizeof(struct ledger_entry));
    cache->spare_entries = entry_at(ref)->child[0];
    cache->spare_entry_count--;
    return ref;
}

static void give_entry(struct handle_cache *cache, ledger_ref ref)
{
    if (cache->spare_entry_count == SPARE_BATCH) {
        busy_lock_take(&shared.lock);
        entry_at(cache->spare_entries)->child[1] = shared.batches;
        STORE(shared.batches, cache->spare_entries);
        busy_lock_drop(&shared.lock);
        cache->spare_entries = cache->spare_entry_count = 0;
    }
    STORE(entry_at(ref)->head.kind, LEDGER_FREE);
    entry_at(ref)->child[0] = cache->spare_entries;
    cache->spare_entries = ref;
    cache->spare_entry_count++;
}

static inline bool entry_is(const struct ledger_entry *entry, enum ledger_role role, uint32_t key)
{
    return entry->key == key && entry->head.tag == role;
}

static NOINLINE struct ledger_entry *add_entry(struct handle_cache *cache, ledger_ref *link,
                                               enum ledger_role role, uint32_t key)
{
    ledger_ref ref = take_entry(cache);
    if (!ref)
        return NULL;
    struct ledger_entry *entry = entry_at(ref);
    entry->key = key;
    entry->child[0] = entry->child[1] = entry->count = entry->first = 0;
    ledger_publish(&entry->head, LEDGER_ENTRY, role);
    STORE(*link, ref);
    return entry;
}

/* The tree branches on the bits of the key's hash, so it stays shallow and never needs rotating. */
static inline struct ledger_entry *find_entry(struct handle_cache *cache,
                                              struct ledger_handle *handle, enum ledger_role role,
                                              uint32_t key, struct stack_hint *hint)
{
    ledger_ref *link = &handle->history;
    unsigned level = 0;
    for (uint64_t path = mix(key); *link; path >>= 1, level++) {
        struct ledger_entry *entry = entry_at(*link);
        if (entry_is(entry, role, key) && level >= DEEP && hint)
            *hint = (struct stack_hint){handle, *link, LOAD(deep_era)};
        if (entry_is(entry, role, key))
            return entry;
        link = &entry->child[path & 1];
    }
    return add_entry(cache, link, role, key);
}

struct ledger_entry *history_entry(struct handle_cache *cache, struct ledger_handle *handle,
                                   enum ledger_role role, uint32_t key)
{
    return find_entry(cache, handle, role, key, NULL);
}

static inline bool count_in(struct ledger_entry *entry, const struct handle_cache *cache,
                            struct ledger_handle *handle, uint32_t level)
{
    if (!entry)
        return false;
    entry->last = ++handle->operations;
    if (!entry->count) {
        entry->first = entry->last;
        entry->level = (uint16_t)(level < UINT16_MAX ? level : UINT16_MAX);
        entry->thread = (uint8_t)cache->thread;
    }
    /* The count may wrap: the reporter only needs the differences between counts. */
    entry->count++;
    return true;
}

bool history_add(struct handle_cache *cache, struct ledger_handle *handle, enum ledger_role role,
                 ledger_ref stack, uint32_t level)
{
    return count_in(history_entry(cache, handle, role, stack), cache, handle, level);
}

bool history_add_hinted(struct handle_cache *cache, struct ledger_handle *handle,
                        enum ledger_role role, struct hinted_stack from, uint32_t level)
{
    bool is_known = from.hint->subject == handle && from.hint->era == LOAD(deep_era);
    return count_in(is_known ? entry_at(from.hint->ref)
                             : find_entry(cache, handle, role, from.stack->self, from.hint),
                    cache, handle, level);
}

NOINLINE void history_take_back(struct handle_cache *cache, struct ledger_handle *handle,
                                enum ledger_role role, ledger_ref stack)
{
    struct ledger_entry *entry = history_entry(cache, handle, role, stack);
    if (entry && entry->count)
        entry->count--;
}

static void visit_tree(ledger_ref ref, history_visitor *visit, void *data)
{
    for (; ref; ref = entry_at(ref)->child[1]) {
        visit(entry_at(ref), data);
        visit_tree(entry_at(ref)->child[0], visit, data);
    }
}

NOINLINE void history_visit(const struct ledger_handle *handle, history_visitor *visit, void *data)
{
    visit_tree(handle->history, visit, data);
}

static void free_tree(struct handle_cache *cache, ledger_ref ref, unsigned level)
{
    for (; ref; level++) {
        if (level == DEEP)
            ADD(deep_era, 1);
        ledger_ref next = entry_at(ref)->child[1];
        free_tree(cache, entry_at(ref)->child[0], level + 1);
        if (entry_at(ref)->head.tag == ROLE_NAME)
            names_drop(entry_at(ref)->first);
        give_entry(cache, ref);
        ref = next;
    }
}

NOINLINE void history_clear(struct handle_cache *cache, struct ledger_handle *handle)
{
    ledger_ref root = handle->history;
    STORE(handle->history, 0);
    free_tree(cache, root, 0);
}

struct pattern_steps {
    uint64_t hash;
    uint32_t count;
    struct ledger_step *steps; /* NULL while the steps are only being counted */
};

static inline void add_step(struct pattern_steps *pattern, struct ledger_step step)
{
    if (!step.stack || !step.count || step.role > ROLE_LEND || pattern->count == MAX_PATTERN_STEPS)
        return;
    uint64_t times = step.count < MANY_TIMES ? step.count : MANY_TIMES;
    pattern->hash += mix(mix(step.stack) + times);
    if (pattern->steps)
        pattern->steps[pattern->count] = step;
    pattern->count++;
}

static void add_entry_step(const struct ledger_entry *entry, void *pattern)
{
    add_step(pattern, (struct ledger_step){entry->key, entry->count, entry->head.tag});
}

static inline struct pattern_steps steps_of(const struct ledger_handle *handle,
                                            struct ledger_step *steps)
{
    struct pattern_steps pattern = {.steps = steps};
    if (handle->gauge) {
        const struct ledger_gauge *gauge = ledger_at(handle->gauge);
        add_step(&pattern, (struct ledger_step){gauge->stack, 1, ROLE_CREATE});
    }
    add_step(&pattern, (struct ledger_step){handle->last_release, 1, ROLE_RELEASE});
    if (handle->history)
        history_visit(handle, add_entry_step, &pattern);
    return pattern;
}

static ledger_ref write_pattern(const struct ledger_handle *handle, uint16_t purpose)
{
    uint32_t count = steps_of(handle, NULL).count;
    ledger_ref ref =
        ledger_allocate(NULL, sizeof(struct ledger_pattern) + count * sizeof(struct ledger_step));
    if (ref) {
        struct ledger_pattern *pattern = ledger_at(ref);
        pattern->purpose = purpose;
        pattern->step_count = (uint16_t)steps_of(handle, pattern->steps).count;
        ledger_publish(&pattern->head, LEDGER_PATTERN, handle->head.tag);
    }
    return ref;
}

static inline uint64_t *pattern_slot(uint64_t *patterns, uint64_t hash)
{
    size_t i = (hash >> 1) % PATTERN_SLOTS;
    while (LOAD(patterns[i]) && LOAD(patterns[i]) != hash)
        i = (i + 1) % PATTERN_SLOTS;
    return &patterns[i];
}

static COLD void add_pattern(const struct ledger_handle *handle, uint64_t hash)
{
    busy_lock_take(&shared.lock);
    if (!shared.patterns)
        STORE(shared.patterns, memory_map(PATTERN_SLOTS * sizeof *shared.patterns));
    uint64_t *slot = shared.patterns ? pattern_slot(shared.patterns, hash) : NULL;
    bool is_new = slot && !*slot && shared.pattern_count < PATTERN_SLOTS / 2;
    if (is_new) {
        STORE(*slot, hash);
        BUMP(shared.pattern_count, 1);
    }
    busy_lock_drop(&shared.lock);
    if (is_new)
        write_pattern(handle, PATTERN_BALANCED);
}

NOINLINE void history_keep_balanced(const struct ledger_handle *handle)
{
    if (LOAD(shared.pattern_count) == PATTERN_SLOTS / 2)
        return;
    struct pattern_steps pattern = steps_of(handle, NULL);
    uint64_t *patterns = LOAD(shared.patterns), hash = pattern.hash | 1;
    if (pattern.count < MAX_PATTERN_STEPS &&
        (!patterns || LOAD(*pattern_slot(patterns, hash)) != hash))
        add_pattern(handle, hash);
}

ledger_ref history_keep_misused(const struct ledger_handle *handle)
{
    return write_pattern(handle, PATTERN_MISUSED);
}
