#include "diagnose/explain/answers.h"

#include "diagnose/explain/slots.h"

typedef LIST(const struct ledger_followed *) record_list;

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

static struct slot_event read_event(struct recording *recording,
                                    const struct ledger_followed *record)
{
    struct slot_event event = {record->head.tag, record->pointers != 0,
                               stack_resolve(recording, record->stack), .slots = record->slots};
    size_t room = (record->head.units - 1U) * (LEDGER_UNIT / sizeof *record->slots);
    while (event.slot_count < room && record->slots[event.slot_count])
        event.slot_count++;
    event.object = stacks_object_at(recording, record->stack,
                                    ledger_get(recording->file, record->pointers, LEDGER_POINTERS));
    return event;
}

/* The slots decide when they leave just as many acquires as leaked, or only those of one line. */
static struct answer answer_by(slot_events events, stack_list acquires, size_t leaked,
                               enum slot_reading reading)
{
    struct answer answer = {.is_strict = reading == READ_STRICTLY};
    acquire_set left_over = slots_left_over(events, reading);
    bool is_one_line = true;
    for (size_t i = 0; i < acquires.count; i++) {
        if (!(left_over >> i & 1))
            continue;
        APPEND(answer.left_over, acquires.items[i]->key);
        is_one_line &= acquires.items[i]->key == answer.left_over.items[0];
    }
    if (answer.left_over.count > leaked)
        answer.left_over.count = is_one_line ? leaked : 0;
    return answer;
}

static struct answer answer_of(slot_events events)
{
    stack_list acquires = {0};
    size_t releases = 0;
    FOR_EACH(event, events) {
        if (event->role == FOLLOWED_SLOTS)
            continue;
        /* A move may have gone unseen if an operation had no search before it. */
        bool was_searched =
            event == events.items || (event->was_searched && event[-1].role == FOLLOWED_SLOTS);
        if (!was_searched || !event->stack || event->role > ROLE_RELEASE)
            return (struct answer){0};
        if (event->role == ROLE_RELEASE)
            releases++;
        else
            APPEND(acquires, event->stack);
    }
    if (acquires.count >= MOST_ACQUIRES || acquires.count <= releases)
        return (struct answer){0};
    struct answer answer = answer_by(events, acquires, acquires.count - releases, READ_STRICTLY);
    return answer.left_over.count
               ? answer
               : answer_by(events, acquires, acquires.count - releases, READ_PLAINLY);
}

static uint64_t sum_of_keys(const struct answer *answer)
{
    uint64_t sum = 0;
    FOR_EACH(key, answer->left_over)
        sum += *key;
    return sum;
}

/* Handles with one life get one answer, so they all have to give it. */
static void add_handle(struct map_entry **answers, slot_events events)
{
    uint64_t signature = 0;
    FOR_EACH(event, events)
        signature += event->role <= ROLE_RELEASE ? signature_of(event->stack, event->role) : 0;
    struct answer answer = answer_of(events);
    struct answer **known = (struct answer **)map_slot(answers, signature, 0);
    if (!*known) {
        *known = pool_allocate(1, sizeof answer);
        **known = answer;
    }
    (*known)->is_strict &= answer.is_strict;
    if (sum_of_keys(*known) != sum_of_keys(&answer))
        (*known)->left_over.count = 0;
}

void answers_add(struct map_entry **answers, struct ledger_file *file)
{
    struct report unused = {0};
    struct recording recording;
    recording_open(&recording, &unused, file);
    record_list records = {0};
    FOR_EACH(ref, file->records[LEDGER_FOLLOWED])
        APPEND(records, ledger_get(file, *ref, LEDGER_FOLLOWED));
    SORT(records, compare_records);
    slot_events events = {0};
    for (size_t i = 0; i < records.count; i++) {
        APPEND(events, read_event(&recording, records.items[i]));
        if (i + 1 < records.count && records.items[i + 1]->birth == records.items[i]->birth)
            continue;
        add_handle(answers, events);
        events = (slot_events){0};
    }
    stacks_close(&recording);
}

const struct answer *answers_find(struct map_entry **answers, struct recording *recording,
                                  const struct life *life)
{
    uint64_t signature = 0;
    FOR_EACH(act, life->acts)
        signature += act->count * signature_of(stack_resolve(recording, act->stack), act->role);
    return *map_slot(answers, signature, 0);
}
