#include "diagnose/paths/paths.h"

#include "base/text.h"
#include "symbols/stacks.h"

struct site_samples {
    sample_list samples;
    uint64_t weight;
};

struct known_search {
    struct snapshot *snapshot;
    struct map_entry *by_site;
    struct map_entry *routes;
    bool has_routes;
};

static struct known_search *search_number(struct recording *recording, size_t index)
{
    struct known_search *search = map_value(&recording->searches, index, 0, sizeof *search);
    if (search->snapshot)
        return search;
    ledger_ref ref = recording->file->records[LEDGER_SEARCH].items[index];
    search->snapshot = snapshot_read(recording, ledger_get(recording->file, ref, LEDGER_SEARCH));
    FOR_EACH(handle, search->snapshot->handles) {
        struct site_samples *site = map_value(&search->by_site, (*handle)->detail, 0, sizeof *site);
        APPEND(site->samples, *handle);
        site->weight += (*handle)->size;
    }
    return search;
}

static struct known_search *latest_search(struct recording *recording)
{
    size_t count = recording->file->records[LEDGER_SEARCH].count;
    return count ? search_number(recording, count - 1) : NULL;
}

const struct ledger_node *paths_sample_of(struct recording *recording,
                                          const struct ledger_handle *handle)
{
    const struct known_search *search = latest_search(recording);
    const struct ledger_node *sample =
        search ? snapshot_handle(search->snapshot, handle->address) : NULL;
    return sample && sample->detail == handle->gauge ? sample : NULL;
}

bool paths_lack_slots(struct recording *recording, const struct ledger_handle *handle)
{
    const struct ledger_node *sample =
        handle->count > SPARE_REFERENCES ? paths_sample_of(recording, handle) : NULL;
    return sample && latest_search(recording)->snapshot->search->saw_every_slot && sample->slots &&
           handle->count - SPARE_REFERENCES >= sample->slots;
}

static struct holding_route route_of(struct known_search *search, const struct ledger_node *sample)
{
    const struct snapshot *snapshot = search->snapshot;
    const char *script_path = ledger_text(snapshot->recording->file, sample->script_path);
    if (script_path) {
        bool is_cycle = sample->flags & NODE_IS_IN_CYCLE;
        return (struct holding_route){.path = {script_path,
                                               .kind = is_cycle ? PATH_CYCLE : PATH_HELD,
                                               .is_automatic = true, .is_in_script = true}};
    }
    if (!search->has_routes)
        search->routes = routes_find(snapshot);
    search->has_routes = true;
    const struct holding_route *route = *map_slot(&search->routes, sample->address, 0);
    bool is_all_stale =
        snapshot->search->saw_every_slot && sample->slots <= MOST_SLOTS_KEPT && sample->slots;
    return route ? *route
                 : (struct holding_route){.holder.state =
                                              is_all_stale ? HOLDER_LOST : HOLDER_UNKNOWN};
}

struct owner_place paths_owner_of(struct recording *recording, const struct ledger_node *sample)
{
    return route_of(latest_search(recording), sample).owner;
}

static struct holder add_samples(struct known_search *search, struct finding *finding,
                                 sample_list samples)
{
    struct map_entry *by_text = NULL;
    LIST(struct holding_route *) routes = {0};
    FOR_EACH(sample, samples) {
        struct holding_route route = route_of(search, *sample);
        struct holding_route *sum =
            map_value(&by_text, route.path.text ? hash_text(0, route.path.text) : 0,
                      route.holder.state, sizeof *sum);
        if (!sum->path.count) {
            *sum = route;
            APPEND(routes, sum);
        }
        sum->path.count += (*sample)->size;
        finding->paths.searched += (*sample)->size;
        finding->paths.is_estimate |= (*sample)->size > 1;
    }
    struct holding_route most = {0};
    struct holder_paths found = {0};
    FOR_EACH(route, routes) {
        most = (*route)->path.count > most.path.count ? **route : most;
        if ((*route)->path.text && (*route)->path.is_in_script)
            (*route)->path.text = pool_text((*route)->path.text);
        /*
         * A path through the blocks of an interpreter, or of a framework's allocator, means nothing
         * to the author of a script.
         */
        bool is_noise = (finding->stack->language || finding->stack->machine) &&
                        !(*route)->path.is_in_script && !(*route)->path.owner;
        if ((*route)->path.text && !is_noise)
            APPEND(found.list, (*route)->path);
    }
    holder_paths_add(&finding->paths, found);
    return most.holder;
}

struct holder paths_add_samples(struct recording *recording, struct finding *finding,
                                sample_list samples)
{
    return samples.count ? add_samples(latest_search(recording), finding, samples)
                         : (struct holder){0};
}

void paths_add_site(struct recording *recording, struct finding *finding, const struct tally *site)
{
    ledger_ref gauge =
        (ledger_ref)(((const char *)site->gauge - recording->file->bytes) / LEDGER_UNIT);
    struct known_search *best = NULL;
    struct site_samples most = {0};
    for (size_t i = 0; i < recording->file->records[LEDGER_SEARCH].count; i++) {
        struct known_search *search = search_number(recording, i);
        const struct site_samples *seen = map_value(&search->by_site, gauge, 0, sizeof *seen);
        if (seen->weight > most.weight) {
            most = *seen;
            best = search;
        }
    }
    /* A search that saw only a hoard's last few handles, as at exit, misses where most were. */
    if (best && (most.weight >= LEAST_TO_GROW || 2 * most.weight >= site->gauge->peak))
        add_samples(best, finding, most.samples);
}

void paths_add_leading_line(struct recording *recording, struct finding *finding)
{
    const struct holding *lead = finding_leading_holder(finding);
    finding->paths = (struct holder_paths){0};
    FOR_EACH(site, recording->tallies) {
        const struct stack *stack = lead && (*site)->gauge->stack &&
                                            text_equal((*site)->type->name, lead->type.name) &&
                                            recording->file->records[LEDGER_SEARCH].count
                                        ? stack_resolve(recording, (*site)->gauge->stack)
                                        : NULL;
        if (stack && stack_site(stack)->place == stack_site(lead->stack)->place)
            paths_add_site(recording, finding, *site);
    }
}
