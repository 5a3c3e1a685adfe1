#include "gate/baseline_file.h"

#include "base/text.h"
#include "base/user_file.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_FILE_MIB = 256,
    MAX_NESTING = 32,
    NEWEST_SCHEMA = 1,
};

static json_t *member(json_t *object, const char *name)
{
    const char *key;
    json_t *value = json_object_get(object, name);
    if (value)
        return value;
    json_object_foreach(object, key, value)
    {
        if (strcasecmp(key, name) == 0)
            return value;
    }
    return NULL;
}

static const char *text_of(json_t *object, const char *name)
{
    return pool_text(json_string_value(member(object, name)));
}

static const char *word_of(json_t *object, const char *name)
{
    char *word = (char *)text_of(object, name), *kept = word;
    for (const char *c = word; c && *c; c++)
        if (!isspace((unsigned char)*c))
            *kept++ = (char)tolower((unsigned char)*c);
    if (kept)
        *kept = '\0';
    return word;
}

/* Tools such as jq may write a whole number as a real. */
static uint64_t number_of(json_t *object, const char *name)
{
    double number = json_number_value(member(object, name));
    return number >= 0 && number < 1e19 ? (uint64_t)number : 0;
}

static struct frame frame_of(json_t *object)
{
    return (struct frame){.function = text_of(object, "function"),
                          .file = text_of(object, "file"),
                          .module = text_of(object, "module"),
                          .offset = number_of(object, "offset"),
                          .line = (uint32_t)number_of(object, "line")};
}

/* Reads the amount of one part of a finding. Older reports give bytes only for the whole. */
static struct amount amount_of(json_t *object, json_t *whole)
{
    return (struct amount){number_of(object, "count"), number_of(object, "references"),
                           number_of(member(object, "bytes") ? object : whole, "bytes")};
}

static const char *read_finding(struct baseline *baseline, json_t *object)
{
    json_t *process;
    const char *severity = word_of(object, "severity");
    struct known_finding known = {
        .fingerprint = word_of(object, "fingerprint"),
        .kind = word_of(object, "kind"),
        .type = text_of(object, "type"),
        .call = text_of(object, "call"),
        .source = text_of(object, "source"),
        .site = frame_of(member(object, "site")),
        .via = frame_of(member(object, "via")),
        .amount = amount_of(object, object),
        .matters = !text_equal(severity, "note") && !json_is_true(member(object, "suppressed")),
    };
    if (!known.fingerprint || !known.kind || !known.type || !known.call)
        return "needs a fingerprint, a kind, a type and a call";
    if (!known.amount.count)
        return "needs a count above 0";
    size_t i;
    json_array_foreach(member(object, "processes"), i, process)
    {
        APPEND(known.by_process,
               (struct named_amount){text_of(process, "name"), amount_of(process, object)});
    }
    if (!json_array_size(member(object, "folded")))
        APPEND(baseline->findings, known);
    json_t *part;
    json_array_foreach(member(object, "folded"), i, part)
    {
        known.fingerprint = word_of(part, "fingerprint");
        known.amount = amount_of(part, object);
        if (known.fingerprint && known.amount.count)
            APPEND(baseline->findings, known);
    }
    return NULL;
}

struct reader {
    struct baseline *baseline;
    size_t findings;
    const char *mistake; /* in the first finding that has one */
    struct report runs;
    bool lacks_peaks; /* it was written from an earlier release's ledger */
};

static void read_holdings(struct known_peak *peak, json_t *object)
{
    size_t i;
    json_t *item;
    json_array_foreach(member(object, "largest"), i, item)
    {
        struct known_holding line = {text_of(item, "type"), text_of(item, "call"),
                                     frame_of(member(item, "site")), number_of(item, "bytes")};
        if (line.type && line.call)
            APPEND(peak->largest, line);
    }
}

static void read_process(struct reader *reader, json_t *object)
{
    struct process *process = pool_allocate(1, sizeof *process);
    json_t *word, *total, *rank = member(object, "rank");
    process->label = text_of(object, "label");
    process->rank = json_is_number(rank) ? (int32_t)(number_of(object, "rank") & INT32_MAX) : -1;
    size_t i;
    json_array_foreach(member(object, "command"), i, word)
    {
        APPEND(process->command, pool_text(json_string_value(word)));
    }
    json_array_foreach(member(object, "totals"), i, total)
    {
        reader->lacks_peaks |= json_is_null(member(total, "peak_bytes"));
        if (text_of(total, "type"))
            peaks_raise(&reader->baseline->peaks, text_of(total, "type"),
                        number_of(total, "peak_bytes"));
    }
    reader->baseline->has_labels |= process->label != NULL;
    APPEND(reader->runs.processes, process);
}

static void read_item(struct reader *reader, const char *list, json_t *item)
{
    if (strncasecmp(list, "processes\"", sizeof "processes") == 0)
        read_process(reader, item);
    if (strncasecmp(list, "totals\"", sizeof "totals") == 0 && text_of(item, "type"))
        read_holdings(peaks_raise(&reader->baseline->peaks, text_of(item, "type"), 0), item);
    if (strncasecmp(list, "findings\"", sizeof "findings") != 0)
        return;
    const char *mistake = read_finding(reader->baseline, item);
    reader->findings++;
    if (mistake && !reader->mistake)
        reader->mistake = pool_format("finding %zu %s", reader->findings, mistake);
}

/*
 * Jansson's tree takes ten times the memory of its text. So each object in the report's lists is
 * parsed by itself, and then blanked out in the text. An invalid object is left in place, so that
 * the final parse of the whole text reports it. Returns the line that is nested too deep, or 0.
 */
static size_t take_items(struct reader *reader, char *text)
{
    size_t line = 1;
    long depth = 0;
    const char *list = "";
    char *start = NULL;
    for (bool in_string = false; *text; text++) {
        line += *text == '\n';
        if (*text == '\\' && text[1]) {
            text++;
        } else if (*text == '"') {
            in_string = !in_string;
            list = in_string && depth == 1 ? text + 1 : list;
        } else if (!in_string) {
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
            start = *text == '{' && depth == 3 ? text : start;
        }
        if (depth > MAX_NESTING)
            return line;
        if (!start || depth != 2)
            continue;
        json_t *item = json_loadb(start, (size_t)(text + 1 - start), JSON_DECODE_INT_AS_REAL, NULL);
        if (item)
            read_item(reader, list, item);
        for (char *c = start; item && c <= text; c++)
            *c = (char)(c == start ? '0' : *c == '\n' ? '\n' : ' ');
        json_decref(item);
        start = NULL;
    }
    return 0;
}

static const char *read_report(struct reader *reader, json_t *root)
{
    struct baseline *baseline = reader->baseline;
    json_t *findings = member(root, "findings");
    uint64_t schema = number_of(root, "schema"), repeats = number_of(root, "repeats");
    if (schema > NEWEST_SCHEMA)
        return pool_format("it has schema %s, and this refaudit reads up to %d",
                           text_number(schema), NEWEST_SCHEMA);
    if (!schema || !json_is_array(findings))
        return "it is not a report from --format json: \"schema\" or \"findings\" is missing";
    if (!reader->mistake && json_array_size(findings) != reader->findings)
        return "each finding needs a fingerprint, a kind, a type and a call";
    baseline->has_labels |= json_is_true(member(root, "labelled"));
    baseline->repeats = repeats ? repeats : report_repeats(&reader->runs);
    baseline->verdict = word_of(root, "verdict");
    json_t *peak = member(root, "peak");
    read_holdings(peaks_raise(&baseline->peaks, NULL, number_of(peak, "bytes")), peak);
    baseline->peaks.is_recorded = json_is_object(peak) && !reader->lacks_peaks;
    baseline->is_given = !reader->mistake;
    return reader->mistake;
}

const char *baseline_parse(struct baseline *baseline, char *text, const char *path)
{
    struct reader reader = {.baseline = baseline};
    size_t line = take_items(&reader, text);
    if (line)
        return pool_format("%s:%zu: nested deeper than the limit of %d", path, line, MAX_NESTING);
    json_error_t error;
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &error);
    if (!root)
        return pool_format("%s:%d: not valid JSON: %s", path, error.line, error.text);
    const char *mistake = read_report(&reader, root);
    json_decref(root);
    return mistake ? pool_format("%s: %s", path, mistake) : NULL;
}

const char *baseline_read(struct baseline *baseline, const char *path)
{
    char *text;
    const char *mistake = user_file_read(path, MAX_FILE_MIB, &text);
    return mistake ? pool_format("%s: %s", path, mistake) : baseline_parse(baseline, text, path);
}
