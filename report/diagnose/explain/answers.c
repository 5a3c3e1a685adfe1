#include "diagnose/explain/answers.h"

#include "diagnose/explain/routes.h"
#include "diagnose/explain/slots.h"

#include <string.h>

typedef LIST(const struct ledger_followed *) record_list;
typedef LIST(slot_events) handle_list;

static uint64_t signature_of(const struct stack *stack, unsigned role)
{
    return hash_number(stack ? stack->key : 0, role);
}

static int compare_records(const void *left_place, const void *right_place)
{
    const struct ledger_followed *left = *(const struct ledger_followed *const *)left_place,
                                 *right = *(const struct ledger_followed *const *)right_place;
    return left->birth != right->birth ? ORDER(left->birth, right->birth)
                                       : ORDER(left->order, right->order);
}

static size_t room_in(const struct ledger_followed *record)
{
    return (record->head.units - 1U) * (size_t)LEDGER_UNIT;
}

/* The slots are copied, since the file is freed before they are needed. */
static struct slot_event read_search(const struct ledger_followed *record)
{
    const struct ledger_slot *slots = (const struct ledger_slot *)&record->words[1];
    size_t count = 0;
    while (count < (room_in(record) - sizeof *record->words) / sizeof *slots &&
           slots[count].address)
        count++;
    return (struct slot_event){
        FOLLOWED_SLOTS,
        .slots = memcpy(pool_allocate(count + 1, sizeof *slots), slots, count * sizeof *slots),
        .slot_count = count};
}

static struct slot_event read_operation(struct recording *recording,
                                        const struct ledger_followed *record)
{
    const struct ledger_followed *call =
        ledger_get(recording->file, (ledger_ref)record->words[1], LEDGER_FOLLOWED);
    bool has_call =
        call && call->head.tag == FOLLOWED_CALL && room_in(call) >= sizeof(struct ledger_call);
    return (struct slot_event){
        record->head.tag, record->pointers != 0, stack_resolve(recording, record->stack),
        stacks_object_at(recording, record->stack,
                         ledger_get(recording->file, record->pointers, LEDGER_POINTERS)),
        .reach = reach_read(recording, record->stack,
                            has_call ? (const struct ledger_call *)call->words : NULL,
                            record->address, record->head.tag == ROLE_RELEASE)};
}

static void add_handle(struct map_entry **handles, slot_events events)
{
    uint64_t signature = 0;
    FOR_EACH(event, events)
        signature += event->role <= ROLE_RELEASE ? signature_of(event->stack, event->role) : 0;
    handle_list *alike = map_value(handles, signature, 0, sizeof *alike);
    APPEND(*alike, events);
}

void answers_add(struct map_entry **handles, struct ledger_file *file)
{
    struct report unused = {0};
    struct recording recording;
    recording_open(&recording, &unused, file);
    record_list records = {0};
    FOR_EACH(ref, file->records[LEDGER_FOLLOWED]) {
        const struct ledger_followed *record = ledger_get(file, *ref, LEDGER_FOLLOWED);
        if (record->head.tag != FOLLOWED_CALL && room_in(record))
            APPEND(records, record);
    }
    SORT(records, compare_records);
    slot_events events = {0};
    for (size_t i = 0; i < records.count; i++) {
        const struct ledger_followed *record = records.items[i];
        APPEND(events, record->head.tag == FOLLOWED_SLOTS ? read_search(record)
                                                          : read_operation(&recording, record));
        events.items[events.count - 1].thread = record->words[0];
        if (i + 1 < records.count && records.items[i + 1]->birth == record->birth)
            continue;
        add_handle(handles, events);
        events = (slot_events){0};
    }
    stacks_close(&recording);
}

/*
 * Answers from slots.h alone, without estimated costs. There is an answer only if the acquires that
 * can be left over are as many as the leaked references, or are all on one line.
 */
static struct answer strict_answer(slot_events events)
{
    struct answer answer = {0};
    stack_list acquires = {0};
    size_t releases = 0;
    FOR_EACH(event, events) {
        if (event->role == FOLLOWED_SLOTS)
            continue;
        /* A move may have gone unseen if an operation had no search before it. */
        if (event != events.items && !(event->was_searched && event[-1].role == FOLLOWED_SLOTS))
            return answer;
        if (event->role == ROLE_RELEASE)
            releases++;
        else
            APPEND(acquires, event->stack);
    }
    if (acquires.count >= MOST_ACQUIRES || acquires.count <= releases)
        return answer;
    acquire_set left_over = slots_left_over(events);
    bool is_one_line = true;
    for (size_t i = 0; i < acquires.count; i++) {
        if (!(left_over >> i & 1))
            continue;
        APPEND(answer.left_over, acquires.items[i]->key);
        is_one_line &= acquires.items[i]->key == answer.left_over.items[0];
    }
    size_t leaked = acquires.count - releases;
    if (answer.left_over.count > leaked)
        answer.left_over.count = is_one_line ? leaked : 0;
    return answer;
}

static uint64_t sum_of_keys(const struct answer *answer)
{
    uint64_t sum = 0;
    FOR_EACH(key, answer->left_over)
        sum += *key;
    return sum;
}

static struct answer answer_of(slot_events events, const struct blame *first_run)
{
    struct answer answer = {.was_followed = true};
    FOR_EACH(event, events)
        if (event->role == FOLLOWED_SLOTS ? event == events.items
                                          : !event->stack || event->role > ROLE_RELEASE)
            return answer;
    bool is_trusted = first_run->confidence == CONFIDENCE_LIKELY;
    stack_list left_over = routes_left_over(events, first_run, is_trusted);
    stack_list further_suspects =
        is_trusted ? routes_left_over(events, first_run, false) : (stack_list){0};
    FOR_EACH(stack, further_suspects)
        APPEND(answer.further_suspects, (*stack)->key);
    FOR_EACH(stack, left_over)
        APPEND(answer.left_over, (*stack)->key);
    struct answer strict = strict_answer(events);
    answer.is_strict = strict.left_over.count && sum_of_keys(&strict) == sum_of_keys(&answer);
    return answer;
}

/* Handles with one pattern get one answer, which is the one that most of them give. */
struct answer answers_find(struct map_entry **handles, struct recording *recording,
                           const struct call_pattern *pattern, const struct blame *first_run)
{
    uint64_t signature = 0;
    FOR_EACH(entry, pattern->entries)
        signature +=
            entry->count * signature_of(stack_resolve(recording, entry->stack), entry->role);
    const handle_list *alike = map_value(handles, signature, 0, sizeof *alike);
    struct map_entry *votes = NULL;
    struct answer best = {0}, all = {0};
    size_t most_votes = 0, strict_count = 0;
    FOR_EACH(events, *alike) {
        struct answer answer = answer_of(*events, first_run);
        size_t *count = map_value(&votes, sum_of_keys(&answer), 0, sizeof *count);
        FOR_EACH(key, answer.left_over)
            APPEND(all.further_suspects, *key);
        FOR_EACH(key, answer.further_suspects)
            APPEND(all.further_suspects, *key);
        strict_count += answer.is_strict;
        if (++*count > most_votes) {
            most_votes = *count;
            best = answer;
        }
    }
    best.further_suspects = all.further_suspects;
    best.is_strict = most_votes == alike->count && strict_count == alike->count;
    return best;
}
