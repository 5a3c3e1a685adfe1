/* Writes a baseline to keep in git: sorted, and with nothing that differs by run or machine. */
#include "base/json_writer.h"
#include "base/text.h"
#include "model/repository.h"
#include "render/renderers.h"
#include "symbols/source.h"

#include <string.h>

struct labelled {
    const char *label;
    struct amount amount;
};

struct entry {
    const char *key;
    const struct finding *finding;
    struct amount amount;
    LIST(struct labelled) shares;
};

static int compare_entries(const void *left, const void *right)
{
    return strcmp((*(struct entry *const *)left)->key, (*(struct entry *const *)right)->key);
}

static int compare_labels(const void *left, const void *right)
{
    return strcmp(((const struct labelled *)left)->label, ((const struct labelled *)right)->label);
}

static void put_amount(struct json *json, struct amount amount)
{
    json_put_number(json, "count", amount.count);
    json_put_number(json, "references", amount.references);
    json_put_number(json, "bytes", amount.bytes);
}

static void put_shares(struct json *json, struct entry *entry)
{
    SORT(entry->shares, compare_labels);
    json_open(json, "processes", '[');
    struct amount sum = {0};
    FOR_EACH(share, entry->shares) {
        amount_add(&sum, share->amount, 1);
        if (share + 1 < entry->shares.items + entry->shares.count &&
            text_equal(share[1].label, share->label))
            continue;
        json_open(json, NULL, '{');
        json_put_string(json, "name", share->label);
        put_amount(json, sum);
        json_close(json, '}');
        sum = (struct amount){0};
    }
    json_close(json, ']');
}

static const char *file_of(const struct frame *site, const struct options *options)
{
    const char *file = repository_path(options, site->file);
    return file ? file : text_base_name(site->file ? site->file : site->module);
}

static void put_site(struct json *json, const struct frame *site, const struct options *options)
{
    json_open(json, "site", '{');
    json_put_string(json, "function", site->function);
    json_put_string(json, site->file ? "file" : "module", file_of(site, options));
    json_close(json, '}');
    json_put_string(json, "source", source_line(site));
}

static void put_entry(struct json *json, struct entry *entry, const struct options *options)
{
    const struct finding *finding = entry->finding;
    json_open(json, NULL, '{');
    put_site(json, stack_site(finding->stack), options);
    json_put_string(json, "kind", kinds[finding->kind].name);
    json_put_string(json, "severity", severity_names[finding_severity(finding)]);
    json_put_string(json, "type", finding->type.name);
    json_put_string(json, "call", finding->stack->call);
    put_amount(json, entry->amount);
    json_put_string(json, "fingerprint", finding->fingerprint);
    /* "backlog" and "held_by" are for people who review the file. Matching ignores them. */
    if (finding->usage.is_backlog)
        json_put_bool(json, "backlog", true);
    if (finding_leading_holder(finding)) {
        json_open(json, "held_by", '{');
        put_site(json, stack_site(finding_leading_holder(finding)->stack), options);
        json_close(json, '}');
    }
    if (entry->shares.count)
        put_shares(json, entry);
    json_close(json, '}');
}

static struct entry *entry_for(struct map_entry **entries, const struct finding *finding,
                               const struct options *options)
{
    const struct frame *site = stack_site(finding->stack);
    const char *file = file_of(site, options), *source = source_line(site);
    const char *key =
        pool_format("%s\n%s\n%s\n%s\n%d", file ? file : "", site->function ? site->function : "",
                    source ? source : "", finding->fingerprint, finding->kind);
    struct entry *entry = map_value(entries, hash_text(0, key), 0, sizeof *entry);
    if (!entry->key)
        *entry = (struct entry){.key = key, .finding = finding};
    return entry;
}

void render_baseline(FILE *out, const struct report *report, const struct options *options)
{
    LIST(struct entry *) entries = {0};
    struct map_entry *by_key = NULL;
    bool has_labels = false;
    FOR_EACH(process, report->processes)
        has_labels |= (*process)->label != NULL;
    FOR_EACH(item, report->findings) {
        const struct finding *finding = *item;
        struct entry *entry =
            finding->gate.suppressed_by ? NULL : entry_for(&by_key, finding, options);
        if (!entry)
            continue;
        if (entry->finding == finding)
            APPEND(entries, entry);
        amount_add(&entry->amount, finding_amount(finding), 1);
        FOR_EACH(share, finding->shares)
            if (share->process->label)
                APPEND(entry->shares,
                       (struct labelled){share->process->label, share_amount(share)});
    }
    SORT(entries, compare_entries);

    struct json json = {out, .indented_depth = 4};
    json_open(&json, NULL, '{');
    json_put_number(&json, "schema", 1);
    json_put_string(&json, "verdict", verdict_names[report->verdict]);
    json_put_bool(&json, "labelled", has_labels);
    json_put_number(&json, "repeats", report_repeats(report));
    json_open(&json, "findings", '[');
    FOR_EACH(entry, entries)
        put_entry(&json, *entry, options);
    json_close(&json, ']');
    json_close(&json, '}');
}
