#include "model/model.h"

#include "base/text.h"

#include <string.h>

const char *const end_names[] = {"exit", "abnormal", "running"};
const char *const verdict_names[] = {"clean", "findings", "incomplete", "nothing-seen"};

static void add_count(struct finding *finding, const struct process *process, uint64_t count)
{
    /* A budget is per process, so the worst process is the figure that matters. */
    if (finding->kind != KIND_LIMIT)
        finding->count += count;
    else if (count > finding->count)
        finding->count = count;
    if (!finding->shares.count ||
        finding->shares.items[finding->shares.count - 1].process != process)
        APPEND(finding->shares, (struct share){.process = process});
    finding->shares.items[finding->shares.count - 1].count += count;
}

struct finding *report_add(struct report *report, const struct process *process,
                           enum finding_kind kind, const struct handle_type *type,
                           const struct stack *stack, uint64_t count)
{
    void **slot = map_slot(&report->findings_by_key, stack->key, hash_text(kind, type->name));
    if (!*slot) {
        struct finding *finding = *slot = pool_allocate(1, sizeof *finding);
        *finding = (struct finding){.kind = kind, .type = *type, .stack = stack};
        finding->fingerprint = fingerprint_of(kind, type->name, stack);
        APPEND(report->findings, finding);
    }
    add_count(*slot, process, count);
    return *slot;
}

uint64_t process_identity(const struct process *process)
{
    uint64_t identity = hash_text(0, process->label);
    for (size_t i = 0; !process->label && i < process->command.count; i++)
        identity = hash_text(identity, i ? process->command.items[i]
                                         : text_base_name(process->command.items[0]));
    return identity;
}

uint64_t report_repeats(const struct report *report)
{
    struct map_entry *runs = NULL;
    uint64_t fewest = report->processes.count ? UINT64_MAX : 1;
    for (int is_counted = 0; is_counted < 2; is_counted++) {
        FOR_EACH(process, report->processes) {
            uint64_t *count = map_value(&runs, process_identity(*process),
                                        (uint64_t)(*process)->rank, sizeof *count);
            *count += !is_counted;
            fewest = is_counted && *count < fewest ? *count : fewest;
        }
    }
    return fewest;
}

struct total *report_total(struct report *report, const char *type)
{
    FOR_EACH(total, report->totals)
        if (text_equal(total->type, type))
            return total;
    APPEND(report->totals, (struct total){.type = type});
    return &report->totals.items[report->totals.count - 1];
}

void report_note(struct report *report, const char *note)
{
    if (map_add(&report->known_texts, hash_text(0, note), 0))
        APPEND(report->notes, pool_text(note));
}

void report_problem(struct report *report, const char *problem)
{
    if (map_add(&report->known_texts, hash_text(0, problem), 1))
        APPEND(report->problems, problem);
}

size_t report_count_ends(const struct report *report, enum process_end end)
{
    size_t count = 0;
    FOR_EACH(process, report->processes)
        count += (*process)->end == end;
    return count;
}

static int compare_findings(const void *left, const void *right)
{
    return finding_compare(*(struct finding *const *)left, *(struct finding *const *)right);
}

static int compare_totals(const void *left, const void *right)
{
    return strcmp(((const struct total *)left)->type, ((const struct total *)right)->type);
}

void report_sort(struct report *report)
{
    SORT(report->findings, compare_findings);
    SORT(report->totals, compare_totals);
}
