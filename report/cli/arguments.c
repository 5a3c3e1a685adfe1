#include "cli/arguments.h"

#include "base/text.h"
#include "common/fail_at.h"
#include "model/apis.h"
#include "render/formats.h"

#include <string.h>

static unsigned kinds_of_severity(enum severity least)
{
    unsigned set = 0;
    for (unsigned kind = 0; kind < KIND_COUNT; kind++)
        set |= (unsigned)(kinds[kind].severity <= least) << kind;
    return set;
}

struct options options_defaults(unsigned command)
{
    struct options options = {.command = command,
                              .failing_kinds = kinds_of_severity(SEVERITY_ERROR)};
    option_set_defaults(&options.values);
    return options;
}

static const char *add_repeated(struct repeated *list, const char *value)
{
    if (list->count == MAX_REPEATS)
        return "is given too often";
    list->items[list->count++] = value;
    return NULL;
}

static const char *add_failing(struct options *options, char *word)
{
    for (unsigned severity = 0; severity < SEVERITY_COUNT; severity++) {
        if (option_name_is(severity_names[severity], word)) {
            options->failing_kinds |= kinds_of_severity(severity);
            options->failing_notes |= severity == SEVERITY_NOTE ? ~0U : 0;
            return NULL;
        }
    }
    for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
        if (option_name_is(kinds[kind].name, word)) {
            options->failing_kinds |= 1U << kind;
            options->failing_notes |= 1U << kind;
            return NULL;
        }
    }
    return option_name_is("none", word) ? NULL
                                        : pool_format("has no kind or severity named '%s'", word);
}

/*
 * Through refaudit.h a program names its own types only when it runs, so a name with their prefix
 * cannot be checked here.
 */
static const char *type_named(const char *typed)
{
    if (!text_starts_with(typed, USER_TYPE_PREFIX))
        return apis_known_type(typed);
    /* Options outlast the usual pool, which `top` empties at each refresh. */
    static struct pool names;
    struct pool *usual = pool_use(&names);
    const char *name = pool_text(typed);
    pool_use(usual);
    return name;
}

/* Parses a size with its unit, such as "1.5GB". Returns 0 for any other text. */
static uint64_t bytes_in(const char *text)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"b", 1},        {"kb", 1e3},     {"mb", 1e6},     {"gb", 1e9},    {"tb", 1e12},
                 {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double number = strtod(pool_format("%.*s", (int)digits, text), &end);
    for (size_t i = 0; !*end && i < COUNT_OF(units); i++)
        if (option_name_is(units[i].name, text + digits) && number * units[i].bytes < 0x1p63)
            return (uint64_t)(number * units[i].bytes);
    return 0;
}

static const char *add_budget(struct options *options, char *word)
{
    const char *name = strsep(&word, "=");
    bool is_for_all = option_name_is("bytes", name);
    struct budget budget = {type_named(name), word ? bytes_in(word) : 0, true};
    if (!budget.most && is_for_all)
        return "needs a size with its unit and no space, such as bytes=2GiB or bytes=1.5GB";
    if (!budget.most)
        budget.is_in_bytes = false;
    if (!budget.most && !option_number(word, 0, UINT32_MAX, &budget.most))
        return "needs TYPE=N or TYPE=SIZE, such as cl_event=1000 or cl_mem=500MiB";
    if (!budget.type && !is_for_all)
        return "names no known handle type";
    if (budget.is_in_bytes && text_equal(apis_fact(API_TYPE, NULL, budget.type), ""))
        return pool_format("gives a size for %s, which has none", budget.type);
    size_t i = 0;
    while (i < options->budget_count && !(options->budgets[i].is_in_bytes == budget.is_in_bytes &&
                                          (options->budgets[i].type == budget.type ||
                                           text_equal(options->budgets[i].type, budget.type))))
        i++;
    if (i == MAX_REPEATS)
        return "is given too often";
    options->budgets[i] = budget;
    options->budget_count += i == options->budget_count;
    return NULL;
}

static const char *add_trace_type(struct options *options, char *word)
{
    const char *type = type_named(word);
    return type ? add_repeated(&options->trace_types, type) : "names no known handle type";
}

static const char *add_each(struct options *options, const char *list,
                            const char *(*add)(struct options *, char *))
{
    char *rest = pool_text(list), *word;
    const char *mistake = NULL;
    if (!rest[strspn(rest, ", ")])
        return "needs a value";
    while (!mistake && (word = strsep(&rest, ", ")))
        mistake = *word ? add(options, word) : NULL;
    return mistake;
}

static const char *set_since(struct options *options, const char *text)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"ms", 1},    {"", 1e3},   {"s", 1e3},  {"m", 6e4},
                 {"min", 6e4}, {"h", 36e5}, {"d", 864e5}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double ms = number * units[i].ms;
        if (option_name_is(units[i].name, unit + strspn(unit, " ")) && ms >= 1 && ms < 1e15) {
            options->since_ms = (uint64_t)ms;
            return NULL;
        }
    }
    return "needs a time above 0 in ms, s, m, h or d, such as 30s";
}

static const char *check_fail_at(const char *text)
{
    struct fail_at spec;
    if (text_equal(text, FAIL_AT_LIST))
        return NULL;
    if (!fail_at_parse(&spec, text))
        return "needs CALL@FILE:LINE, or what inject printed";
    return apis_fact(API_FAILS, NULL, spec.call) ? NULL : "names no call that can be made to fail";
}

/* A --format and an --output next to each other make a pair, in either order. */
static const char *add_output(struct options *options, const char *format, const char *path)
{
    struct output *last =
        options->output_count ? &options->outputs[options->output_count - 1] : NULL;
    if (!last || (format ? last->format != NULL : last->path != NULL)) {
        if (options->output_count == MAX_REPEATS)
            return "is given too often";
        last = &options->outputs[options->output_count++];
    }
    *last = (struct output){format ? format : last->format, path ? path : last->path};
    return NULL;
}

/* Handles the options that can be repeated, or whose values need parsing or checking. */
static const char *interpret(struct options *options, enum option_id id, const char *value)
{
    switch (id) {
    case OPTION_FORMAT: {
        const struct format *format = format_named(value);
        return format ? add_output(options, format->name, NULL)
                      : pool_format("needs one of %s", format_names());
    }
    case OPTION_OUTPUT:
        return add_output(options, NULL, value);
    case OPTION_FAIL_ON:
        if (!options->values.text[id])
            options->failing_kinds = 0;
        return add_each(options, value, add_failing);
    case OPTION_MAX_LIVE:
        return add_each(options, value, add_budget);
    case OPTION_TRACE_TYPE:
        return add_each(options, value, add_trace_type);
    case OPTION_SUPPRESSIONS:
        return add_repeated(&options->suppression_files, value);
    case OPTION_SINCE:
        return set_since(options, value);
    case OPTION_OWN:
        return add_repeated(&options->own_modules, value);
    case OPTION_ALLOW_UNCHECKED:
        return add_repeated(&options->allowed_unchecked, value);
    case OPTION_ONLY:
        return add_repeated(&options->only, value);
    case OPTION_FAIL_AT:
        return check_fail_at(value);
    case OPTION_UNWINDER:
        return text_equal(value, "auto") || text_equal(value, "libunwind")
                   ? NULL
                   : "needs auto or libunwind";
    case OPTION_DEBUG_DIR:
        return add_repeated(&options->debug_dirs, value);
    default:
        return NULL;
    }
}

static const char *apply(struct options *options, enum option_id id, const char *value)
{
    const struct option_info *info = option_info(id);
    const char *mistake = NULL;
    if (info->value && (!value || !*value))
        return pool_format("--%s needs a value: --%s %s", info->name, info->name, info->value);
    if (info->value)
        mistake = interpret(options, id, value);
    if (!option_set(&options->values, id, value)) {
        if (!info->value)
            return pool_format("--%s is a switch, so '%s' must be 1 or 0", info->name, value);
        mistake = pool_format("needs a whole number from %s to %s", text_number(info->least),
                              text_number(info->most));
    }
    return mistake ? pool_format("--%s %s (given '%s')", info->name, mistake, value) : NULL;
}

const char *options_try_text(struct options *options, const char *text)
{
    static char *storage;
    free(storage);
    char *rest = storage = copy_text(text ? text : ""), *name, *value;
    const char *mistake = NULL;
    while (!mistake && (name = option_next(&rest, &value))) {
        enum option_id id = option_find(name);
        mistake = id == OPTION_COUNT ? pool_format("unknown option '%s'", name)
                                     : apply(options, id, value);
    }
    return mistake;
}

void options_read_text(struct options *options, const char *text)
{
    const char *mistake = options_try_text(options, text);
    if (mistake)
        fail(OPTIONS_VARIABLE ": %s", mistake);
}

static char **read_option(struct options *options, char **arguments)
{
    const char *typed = *arguments++, *equals = strchr(typed, '=');
    char *name = pool_text(typed);
    name[strcspn(name, "=")] = '\0';
    enum option_id id = text_starts_with(name, "--") ? option_find(name + 2) : OPTION_COUNT;
    if (id == OPTION_COUNT)
        fail("unknown option '%s'; see refaudit --help", name);
    if (!(option_info(id)->commands & options->command))
        fail("%s does not apply to this command; see refaudit --help", name);

    const char *value = equals ? equals + 1 : NULL;
    if (!equals && option_info(id)->value && *arguments && !text_starts_with(*arguments, "--"))
        value = *arguments++;
    const char *mistake = apply(options, id, value);
    if (mistake)
        fail("%s", mistake);
    return arguments;
}

void options_read_arguments(struct options *options, char **arguments)
{
    char **kept = options->operands = arguments;
    bool reads_options = true;
    while (*arguments) {
        if (reads_options && strcmp(*arguments, "--") == 0) {
            reads_options = false;
            arguments++;
        } else if (reads_options && **arguments == '-' && (*arguments)[1]) {
            arguments = read_option(options, arguments);
        } else {
            /* For `run` and `inject`, all words from the first operand on belong to the command. */
            reads_options = reads_options && !(options->command & FOR_LAUNCH);
            *kept++ = *arguments++;
        }
    }
    *kept = NULL;
}

static void print_quoted(FILE *out, enum option_id id, const char *value)
{
    if (!value)
        return;
    fprintf(out, "%s='", option_info(id)->name);
    for (; *value; value++)
        fputs(*value == '\'' ? "'\"'\"'" : (char[]){*value, '\0'}, out);
    fputs("' ", out);
}

const char *options_for_recorder(struct options given, const char *folder)
{
    const struct options *options = &given;
    given.values.text[OPTION_LEDGER_DIR] = folder;
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        fail("out of memory");
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (option_info(id)->commands & FOR_RECORDER)
            print_quoted(out, id, options->values.text[id]);
    /*
     * The reports that a program asks for through refaudit.h need the suppressions. The paths are
     * made absolute, since the program may have changed folder by then.
     */
    for (size_t i = 0; i < options->suppression_files.count; i++) {
        char *path = realpath(options->suppression_files.items[i], NULL);
        print_quoted(out, OPTION_SUPPRESSIONS, path);
        free(path);
    }
    for (size_t i = 0; options->values.text[OPTION_FAIL_AT] && i < options->debug_dirs.count; i++) {
        char *path = realpath(options->debug_dirs.items[i], NULL);
        print_quoted(out, OPTION_DEBUG_DIR, path);
        free(path);
    }
    for (size_t i = 0; i < options->own_modules.count; i++)
        print_quoted(out, OPTION_OWN, options->own_modules.items[i]);
    fclose(out);
    const char *pooled = pool_text(text);
    free(text);
    return pooled;
}
