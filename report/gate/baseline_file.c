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

static const char *read_finding(struct baseline *baseline, json_t *object)
{
    json_t *site = member(object, "site"), *process;
    const char *severity = word_of(object, "severity");
    struct known_finding known = {
        .fingerprint = word_of(object, "fingerprint"),
        .kind = word_of(object, "kind"),
        .type = text_of(object, "type"),
        .call = text_of(object, "call"),
        .source = text_of(object, "source"),
        .site = {.function = text_of(site, "function"),
                 .file = text_of(site, "file"),
                 .module = text_of(site, "module"),
                 .offset = number_of(site, "offset"),
                 .line = (uint32_t)number_of(site, "line")},
        .count = number_of(object, "count"),
        .bytes = number_of(object, "bytes"),
        .matters = !text_equal(severity, "note") && !json_is_true(member(object, "suppressed")),
    };
    if (!known.fingerprint || !known.kind || !known.type || !known.call)
        return "needs a fingerprint, a kind, a type and a call";
    if (!known.count)
        return "needs a count above 0";
    size_t i;
    json_array_foreach(member(object, "processes"), i, process)
    {
        APPEND(known.by_process,
               (struct named_count){text_of(process, "name"), number_of(process, "count")});
    }
    if (!json_array_size(member(object, "folded")))
        APPEND(baseline->findings, known);
    json_t *part;
    json_array_foreach(member(object, "folded"), i, part)
    {
        known.fingerprint = word_of(part, "fingerprint");
        known.count = number_of(part, "count");
        if (known.fingerprint && known.count)
            APPEND(baseline->findings, known);
    }
    return NULL;
}

static const char *read_report(struct baseline *baseline, json_t *root)
{
    json_t *findings = member(root, "findings"), *item;
    uint64_t schema = number_of(root, "schema");
    if (schema > NEWEST_SCHEMA)
        return pool_format("it has schema %s, and this refaudit reads up to %d",
                           text_number(schema), NEWEST_SCHEMA);
    if (!schema || !json_is_array(findings))
        return "it is not a report from --format json: \"schema\" or \"findings\" is missing";
    size_t i;
    json_array_foreach(findings, i, item)
    {
        const char *mistake = read_finding(baseline, item);
        if (mistake)
            return pool_format("finding %zu %s", i + 1, mistake);
    }
    json_array_foreach(member(root, "processes"), i, item)
    {
        baseline->has_labels |= json_is_string(member(item, "label"));
    }
    baseline->verdict = word_of(root, "verdict");
    baseline->is_given = true;
    return NULL;
}

static size_t line_nested_too_deep(const char *text)
{
    size_t line = 1;
    long depth = 0;
    for (bool in_string = false; *text; text++) {
        line += *text == '\n';
        if (*text == '\\' && text[1])
            text++;
        else if (*text == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
        if (depth > MAX_NESTING)
            return line;
    }
    return 0;
}

const char *baseline_parse(struct baseline *baseline, const char *text, const char *path)
{
    size_t line = line_nested_too_deep(text);
    if (line)
        return pool_format("%s:%zu: nested deeper than the limit of %d", path, line, MAX_NESTING);
    json_error_t error;
    json_t *root = json_loads(text, JSON_DECODE_INT_AS_REAL, &error);
    if (!root)
        return pool_format("%s:%d: not valid JSON: %s", path, error.line, error.text);
    const char *mistake = read_report(baseline, root);
    json_decref(root);
    return mistake ? pool_format("%s: %s", path, mistake) : NULL;
}

const char *baseline_read(struct baseline *baseline, const char *path)
{
    char *text;
    const char *mistake = user_file_read(path, MAX_FILE_MIB, &text);
    return mistake ? pool_format("%s: %s", path, mistake) : baseline_parse(baseline, text, path);
}
