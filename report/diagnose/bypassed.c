#include "diagnose/bypassed.h"

#include "base/text.h"
#include "model/apis.h"

static const char *path_of(const struct recording *recording, uint64_t number)
{
    const struct ledger_module *module =
        number < recording->module_count ? recording->modules[number] : NULL;
    return module ? ledger_text(recording->file, module->path) : NULL;
}

static bool is_of_api(const struct ledger_file *file, ledger_ref ref, const char *api)
{
    const struct ledger_function *function = ledger_get(file, ref, LEDGER_FUNCTION);
    return function && text_equal(ledger_text(file, function->api), api);
}

static bool passes_through(const struct ledger_stack *stack, size_t number)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i] >> FRAME_SHIFT == number)
            return true;
    return false;
}

/* Some of an API's functions are not intercepted, so its own library on a stack counts too. */
static bool shows_api(const struct recording *recording, const struct ledger_stack *stack,
                      const char *api)
{
    for (size_t i = 0; i < stack->depth; i++) {
        uint64_t number = stack->frames[i] >> FRAME_SHIFT;
        const char *name = text_base_name(path_of(recording, number));
        if (name && (recording->modules[number]->flags & MODULE_IS_RUNTIME) &&
            apis_fact(API_LIBRARY, api, name) && !apis_fact(API_USED_BY, api, name))
            return true;
    }
    return is_of_api(recording->file, stack->function, api) ||
           is_of_api(recording->file, stack->within, api);
}

static bool ran_without_api(const struct recording *recording, size_t number, const char *api)
{
    bool has_run = false;
    FOR_EACH(ref, recording->file->records[LEDGER_STACK]) {
        const struct ledger_stack *stack = ledger_get(recording->file, *ref, LEDGER_STACK);
        if (!stack || !passes_through(stack, number))
            continue;
        if (shows_api(recording, stack, api))
            return false;
        has_run = true;
    }
    return has_run;
}

static bool is_allowed(const struct options *options, const char *path)
{
    for (size_t i = 0; i < options->allowed_unchecked.count; i++)
        if (text_matches(options->allowed_unchecked.items[i], path) ||
            text_matches(options->allowed_unchecked.items[i], text_base_name(path)))
            return true;
    return false;
}

void diagnose_bypassed(struct recording *recording, const struct options *options)
{
    for (size_t number = 1; number < recording->module_count; number++) {
        const char *path = path_of(recording, number), *name = text_base_name(path);
        const char *api = apis_api_of(API_USED_BY, name);
        if (!api || !ran_without_api(recording, number, api))
            continue;
        const char *fact = pool_format("%s ran, but %s", name, apis_fact(API_USED_BY, api, name));
        if (is_allowed(options, path))
            report_note(recording->report, fact);
        else
            report_problem(recording->report,
                           pool_format("%s. --allow-unchecked %s accepts that", fact, name));
    }
}
