#include "gate/suppressions.h"

#include "base/embed.h"
#include "base/text.h"
#include "base/user_file.h"
#include "common/option_table.h"
#include "model/apis.h"
#include "model/repository.h"

#include <fnmatch.h>
#include <string.h>

enum {
    MAX_FILE_MIB = 1,
    MAX_LINE = 4096,
    MAX_RULES = 10000,
};

EMBED_TEXT(stock_rules, "report/gate/stock.supp");
EMBED_TEXT(version_1_rules, "report/gate/ledger_version_1.supp");

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/*
 * Removes a comment, and the no-break spaces that text pasted from a web page has. A # inside a
 * name, as in {lambda()#1}, does not start a comment.
 */
static char *clean_line(char *line)
{
    for (char *space = line; (space = strstr(space, "\xc2\xa0"));)
        space[0] = space[1] = ' ';
    for (char *mark = line; (mark = strchr(mark, '#')); mark++) {
        if (mark == line || mark[-1] == ' ' || mark[-1] == '\t') {
            *mark = '\0';
            break;
        }
    }
    return trim(line);
}

static const char *apply_condition(struct rule *rule, const char *name, char *value)
{
    if (option_name_is("type", name))
        return (rule->type = apis_known_type(value))
                   ? NULL
                   : pool_format("unknown handle type '%s'", value);
    if (option_name_is("max", name))
        return option_number(value, 0, UINT64_MAX / 16, &rule->most)
                   ? NULL
                   : pool_format("max needs a whole number, not '%s'", value);
    if (option_name_is("at", name)) {
        rule->is_at_site = option_name_is("site", value);
        rule->is_at_caller = option_name_is("caller", value);
        return rule->is_at_site || rule->is_at_caller ? NULL : "at must be site or caller";
    }
    if (option_name_is("from", name))
        return pattern_parse(&rule->from, value);
    if (option_name_is("call", name) && *(rule->call = value))
        return NULL;
    return pool_format("'%s=%s' is not one of type=T, call=F, max=N, from=P and at=site|caller",
                       name, value);
}

/* Conditions are taken off the end, since a pattern may hold spaces. */
static const char *read_conditions(struct rule *rule, char *text)
{
    for (char *equals; (equals = strrchr(text, '='));) {
        char *end = equals, *name;
        while (end > text && strchr(" \t", end[-1]))
            end--;
        for (name = end; name > text && !strchr(" \t", name[-1]);)
            name--;
        size_t length = (size_t)(end - name);
        if (name == text ||
            strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") < length)
            break;
        *end = name[-1] = '\0';
        const char *mistake = apply_condition(rule, name, trim(equals + 1));
        if (mistake)
            return mistake;
    }
    return pattern_parse(&rule->pattern, trim(text));
}

static const char *parse_rule(struct rule *rule, char *line)
{
    const char *kind = trim(strsep(&line, ":"));
    if (!line)
        return "expected KIND:PATTERN, such as leak:my_function";
    for (unsigned i = 0; i < KIND_COUNT; i++)
        if (text_equal(kind, "*") || option_name_is(kinds[i].name, kind))
            rule->kinds |= 1U << i;
    /* A rule for leaks also covers the same handles when they are reported as live or kept. */
    if (rule->kinds & 1U << KIND_LEAK)
        rule->kinds |= 1U << KIND_LIVE | 1U << KIND_KEPT;
    return rule->kinds ? read_conditions(rule, trim(line)) : pool_format("unknown kind '%s'", kind);
}

const char *suppressions_parse(rule_list *rules, char *text, const char *path)
{
    for (size_t number = 1; text; number++) {
        char *line = strsep(&text, "\n");
        if (strlen(line) > MAX_LINE)
            return pool_format("%s:%zu: the line is over the limit of %d bytes", path, number,
                               MAX_LINE);
        if (!*(line = clean_line(line)))
            continue;
        struct rule rule = {.most = UINT64_MAX,
                            .description = pool_format("%s:%zu: %s", path, number, line)};
        const char *mistake =
            rules->count == MAX_RULES ? "over the limit of 10,000 rules" : parse_rule(&rule, line);
        if (mistake)
            return pool_format("%s:%zu: %s", path, number, mistake);
        APPEND(*rules, rule);
    }
    return NULL;
}

const char *suppressions_read(rule_list *rules, const char *path)
{
    char *text;
    const char *mistake = user_file_read(path, MAX_FILE_MIB, &text);
    return mistake ? pool_format("%s: %s", path, mistake) : suppressions_parse(rules, text, path);
}

static void add_built_in(rule_list *rules, const char *text, bool is_for_version_1)
{
    rule_list stock = {0};
    const char *mistake = suppressions_parse(&stock, pool_text(text), "stock.supp");
    if (mistake)
        fail("%s", mistake);
    FOR_EACH(rule, stock) {
        rule->is_stock = true;
        rule->is_for_version_1 = is_for_version_1;
        APPEND(*rules, *rule);
    }
}

void suppressions_add_stock(rule_list *rules)
{
    add_built_in(rules, version_1_rules, true);
    add_built_in(rules, stock_rules, false);
}

/* How many frames a rule looks at. Recovered tail calls do not push the others out of its reach. */
static size_t reach_of(const struct rule *rule, const struct stack *stack)
{
    size_t caller = 0;
    while (caller + 1 < stack->depth && stack->frames[caller]->is_tail_call)
        caller++;
    return rule->is_at_caller ? caller + 1
           : rule->is_at_site
               ? (stack->site > stack->first_own ? stack->site : stack->first_own) + 1
               : stack->depth;
}

/* prepared may be NULL if it is already known that no frame matches the pattern. */
static bool rule_matches(const struct rule *rule, const struct finding *finding,
                         const struct stack *stack, const struct prepared *prepared)
{
    if (rule->is_stock &&
        rule->is_for_version_1 != (finding->shares.items[0].process->ledger_version == 1))
        return false;
    /*
     * A stock rule of this form hides a runtime's own handles, and relies on the higher API to show
     * the program's leaks. If that API was bypassed, the rule would hide those leaks too.
     */
    if (rule->is_stock && !rule->is_for_version_1 && rule->is_at_caller && stack->bypassed_api)
        return false;
    if (!(rule->kinds >> finding->kind & 1) || finding->count > rule->most ||
        (rule->type && !text_equal(rule->type, finding->type.name)))
        return false;
    bool matches = !rule->from.text && text_matches(rule->pattern.text, stack->call);
    for (size_t i = 0, reach = reach_of(rule, stack); !matches && prepared && i < reach; i++)
        matches = pattern_matches(&rule->pattern, prepared->frames[i]) &&
                  (!rule->from.text ||
                   (i + 1 < stack->depth && pattern_matches(&rule->from, prepared->frames[i + 1])));
    return matches && (!rule->call || fnmatch(rule->call, stack->call, FNM_CASEFOLD) == 0);
}

static void suppress(struct rule *rule, struct finding *finding)
{
    rule->is_used = true;
    if (!finding->gate.suppressed_by)
        finding->gate.suppressed_by = rule->description;
}

/*
 * Tries an unused rule on the other acquires of each finding's handles. The rule may have been
 * written when refaudit blamed one of those.
 */
static void try_other_acquires(struct rule *rule, struct report *report, struct matcher *matcher)
{
    FOR_EACH(finding, report->findings)
        FOR_EACH(acquire, (*finding)->blame.all_acquires)
            if (!(*finding)->gate.suppressed_by &&
                rule_matches(rule, *finding, *acquire, patterns_prepare(matcher, *acquire)))
                suppress(rule, *finding);
}

void suppressions_apply(rule_list rules, struct report *report, const struct options *options)
{
    struct matcher matcher = {.root = repository_root(options)};
    LIST(const struct prepared *) stacks = {0};
    FOR_EACH(finding, report->findings)
        APPEND(stacks, patterns_prepare(&matcher, (*finding)->stack));
    FOR_EACH(rule, rules) {
        rule->is_used = false;
        patterns_find(&matcher, &rule->pattern);
        for (size_t i = 0; i < stacks.count; i++) {
            struct finding *finding = report->findings.items[i];
            if (!(finding->gate.suppressed_by && rule->is_used) &&
                rule_matches(rule, finding, finding->stack,
                             stacks.items[i]->found == &rule->pattern ? stacks.items[i] : NULL))
                suppress(rule, finding);
        }
    }
    FOR_EACH(rule, rules) {
        if (!rule->is_used && !rule->is_stock)
            try_other_acquires(rule, report, &matcher);
        if (!rule->is_used && !rule->is_stock)
            APPEND(report->unused_rules, rule->description);
    }
}
