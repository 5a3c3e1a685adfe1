#include "diagnose/bypassed.h"

#include "base/text.h"
#include "model/apis.h"
#include "symbols/stacks.h"

enum {
    ROLE_OF_HANDLE,
    LAST_EVENT_OF_QUEUE,
};

/* Both Level Zero adapters cut USM allocations from larger blocks of this type. */
static const char pooled_type[] = "ze_memory";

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

/*
 * Whether the stack goes through the API. Some of its functions are not intercepted, so a frame in
 * the API's own library counts too.
 */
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

/* The first module that ran without its API, or 0. */
static size_t find_library(const struct recording *recording)
{
    for (size_t number = 1; number < recording->module_count; number++) {
        const char *api = apis_api_of(API_USED_BY, text_base_name(path_of(recording, number)));
        if (api && ran_without_api(recording, number, api))
            return number;
    }
    return 0;
}

const char *bypassed_api_of(const struct recording *recording)
{
    size_t number = find_library(recording);
    return number ? apis_api_of(API_USED_BY, text_base_name(path_of(recording, number))) : NULL;
}

bool bypassed_is_unpooled(const struct recording *recording, const struct handle_type *type)
{
    if (!text_equal(type->name, pooled_type))
        return false;
    FOR_EACH(ref, recording->file->records[LEDGER_NOTE]) {
        const struct ledger_note *note = ledger_get(recording->file, *ref, LEDGER_NOTE);
        if (note && note->head.tag == NOTE_USM_UNPOOLED)
            return true;
    }
    return false;
}

static enum bypassed_role *role_slot(struct map_entry **roles, ledger_ref handle)
{
    return map_value(roles, handle, ROLE_OF_HANDLE, sizeof(enum bypassed_role));
}

enum bypassed_role bypassed_role_of(struct map_entry **roles, ledger_ref handle)
{
    return *roles ? *role_slot(roles, handle) : BYPASSED_OBJECT;
}

/* Returns the handle's type if the handle is live and the library made it, or else NULL. */
static const char *type_if_left(struct recording *recording, const struct ledger_handle *handle)
{
    const struct tally *site =
        handle && handle->count ? recording_tally(recording, handle->gauge) : NULL;
    const struct stack *made = site ? stack_resolve(recording, site->gauge->stack) : NULL;
    return made && made->bypassed_api ? site->type->name : NULL;
}

static bool is_ordered_queue(struct recording *recording, const struct ledger_handle *queue)
{
    const struct ledger_stack *made = ledger_get(
        recording->file, recording_tally(recording, queue->gauge)->gauge->stack, LEDGER_STACK);
    return made->flags & STACK_MADE_ORDERED_QUEUE;
}

/*
 * The ledger does not say which of a queue's events came last. If several are left, it is taken to
 * be the one whose site has left the fewest, and then whose site was reached latest.
 */
static void consider_as_last(struct recording *recording, struct map_entry **roles, ledger_ref ref,
                             const struct ledger_handle *event)
{
    struct last_event {
        ledger_ref ref;
        ledger_ref stack;
        uint64_t left;
    } *last = map_value(roles, event->parent, LAST_EVENT_OF_QUEUE, sizeof *last);
    const struct tally *site = recording_tally(recording, event->gauge);
    struct last_event this = {ref, site->gauge->stack, site->created - site->ended};
    if (last->ref && (this.left != last->left ? this.left > last->left : this.stack < last->stack))
        return;
    if (last->ref)
        *role_slot(roles, last->ref) = BYPASSED_OBJECT;
    *role_slot(roles, ref) = BYPASSED_LAST_EVENT;
    *last = this;
    report_note(
        recording->report,
        "SYCL's OpenCL adapter never releases an in-order queue's last event, nor that queue "
        "and its context, so whether the program destroys those was not checked");
}

struct map_entry *bypassed_find_roles(struct recording *recording)
{
    struct map_entry *roles = NULL;
    if (!recording->bypassed_api)
        return NULL;
    FOR_EACH(ref, recording->file->records[LEDGER_HANDLE]) {
        const struct ledger_handle *handle = ledger_get(recording->file, *ref, LEDGER_HANDLE);
        const char *type = type_if_left(recording, handle);
        if (!apis_fact(API_KEEPS_PARENT, recording->bypassed_api, type) ||
            !(handle->flags & HANDLE_HOLDS_PARENT))
            continue;
        const struct ledger_handle *parent =
            ledger_get(recording->file, handle->parent, LEDGER_HANDLE);
        if (!type_if_left(recording, parent))
            continue;
        *role_slot(&roles, handle->parent) = BYPASSED_PARENT;
        if (text_equal(type, "cl_event") && is_ordered_queue(recording, parent))
            consider_as_last(recording, &roles, *ref, handle);
    }
    return roles;
}

/* Says what cannot be checked through the handles beneath the library, or returns NULL. */
static const char *find_gap(struct recording *recording)
{
    const char *gap = "it made no handle of a lower API either, so SYCL's objects and memory were "
                      "not checked";
    bool is_pooled = false;
    FOR_EACH(site, recording->tallies) {
        const struct handle_type *type = (*site)->type;
        const struct stack *stack = stack_resolve(recording, (*site)->gauge->stack);
        if (!stack || !stack->bypassed_api || !(*site)->created)
            continue;
        if (!apis_fact(API_HELP_BYPASSED, stack->bypassed_api, type->name))
            return pool_format("what its adapter keeps of the API '%s' is not known, so SYCL's "
                               "objects and memory may have leaked unseen",
                               type->api);
        is_pooled |= text_equal(type->name, pooled_type) && !bypassed_is_unpooled(recording, type);
        gap = NULL;
    }
    return is_pooled
               ? "its Level Zero adapter cuts USM allocations from pools, where a lost one is "
                 "not seen. Set " USM_UNPOOLED_VARIABLE "=1 to check them"
               : gap;
}

void diagnose_bypassed(struct recording *recording, const struct options *options)
{
    if (!recording->bypassed_api)
        return;
    const char *path = path_of(recording, find_library(recording)), *name = text_base_name(path);
    const char *gap = find_gap(recording);
    const char *fact = pool_format(
        "%s ran, but made no Unified Runtime call that refaudit could intercept, as when that is "
        "linked into it; %s",
        name,
        gap ? gap
            : "SYCL's objects were checked by the OpenCL or Level Zero handles beneath them, and "
              "any that have none, as on the native CPU device, were not");
    if (!gap || is_allowed(options, path))
        report_note(recording->report, fact);
    else
        APPEND(recording->report->gaps,
               pool_format("%s. --allow-unchecked %s accepts that", fact, name));
}
