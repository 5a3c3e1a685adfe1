#include "words/help.h"

#include "base/text.h"
#include "model/apis.h"
#include "model/machines.h"
#include "model/places.h"

#include <string.h>

static const char *releasing_call(const struct finding *finding)
{
    if (text_starts_with(finding->type.name, USER_TYPE_PREFIX))
        return "the function that gives it back";
    return finding->stack->undone_by ? finding->stack->undone_by : finding->type.released_by;
}

/* Advice in the terms of the higher runtime that made the handle, or NULL. */
static const char *runtime_help(const struct finding *finding)
{
    const char *api = finding->stack->bypassed_api;
    const char *help = api ? apis_fact(API_HELP_BYPASSED, api, finding->type.name) : NULL;
    if (help)
        return finding->blame.is_retain ? apis_fact(API_HELP_BYPASSED, api, "retain") : help;
    return finding->stack->site > 0
               ? apis_fact(API_HELP_BENEATH, finding->type.api, finding->type.name)
               : NULL;
}

/*
 * Advice that follows from the path that holds the handles, or NULL. Where a destructor releases
 * the handle, it must not advise a release as well, which would be an over-release.
 */
static const char *path_help(const struct finding *finding)
{
    const struct holder_path *path = finding_main_path(finding);
    if (!path || path->is_in_script)
        return NULL;
    /* The path ends in a runtime's inner objects, which the user can neither free nor change. */
    if (finding->kind == KIND_LEAK && runtime_help(finding))
        return NULL;
    if (path->kind == PATH_CYCLE && path->ring_links && path->is_counted)
        return pool_format("%s %s a weak_ptr, or reset it when the work is done", path->ring_links,
                           strstr(path->ring_links, " and ")
                               ? "keep each other alive; make one of these links"
                               : "keeps its own object alive; make it");
    if (path->kind == PATH_CYCLE && path->ring_links)
        return pool_format(
            "nothing leads to these objects but %s; if those count references, one of "
            "them must not, and otherwise free the objects before they are dropped",
            path->ring_links);
    if (path->kind == PATH_LOST && path->is_automatic)
        return pool_format(
            "this %s is never destroyed; delete it, or let a smart pointer or a scope "
            "own it",
            path->owner);
    if (path->kind == PATH_LOST)
        return pool_format("this %s is never freed; free it, and call %s on what it holds",
                           path->owner, releasing_call(finding));
    if (!path->is_automatic || !path->owner)
        return NULL;
    return finding->kind == KIND_LEAK
               ? pool_format("%s is never destroyed; clear it, or destroy the object that has it",
                             path->owner)
               : pool_format(
                     "%s keeps these alive; drop each entry when it is finished, or keep fewer",
                     path->owner);
}

/* The function that the user's line calls, without template arguments; or NULL. */
static const char *called_by_user(const struct stack *stack)
{
    const char *name = stack->site ? stack->frames[stack->site - 1]->function : NULL;
    return name ? pool_format("%.*s", (int)strcspn(name, "<"), name) : NULL;
}

static const char *library_fault_help(const struct finding *finding)
{
    const char *called = called_by_user(finding->stack);
    return pool_format(
        "this is a fault of %s, which takes an extra reference in your call%s%s at %s. "
        "Your object was destroyed, so add no release; avoid that call, report it to "
        "the library's authors, or suppress it",
        finding->blame.faulty_library, called ? " to " : "", called ? called : "",
        place_location(stack_site(finding->stack)));
}

static const char *leak_help(const struct finding *finding)
{
    const char *release = releasing_call(finding), *call = finding->stack->call;
    const char *of_runtime = runtime_help(finding);
    if (of_runtime)
        return of_runtime;
    const struct frame *maker = finding->stack->maker;
    if (!finding->stack->is_users && maker && finding->holder.state != HOLDER_UNKNOWN &&
        !finding->blame.is_retain) {
        const char *library = text_base_name(maker->module ? maker->module : maker->file);
        return pool_format(
            finding->holder.state == HOLDER_LOST
                ? "%s made these, and nothing has them any more; free what it returns, or else it "
                  "lacks a call to %s"
                : "%s holds more and more of these; it needs to call %s on those that it is done "
                  "with",
            library ? library : "a library", release);
    }
    if (finding->blame.ended_with_parent)
        return pool_format("call %s; these went only when their context did", release);
    if (finding->blame.is_never_destroyed)
        return "this object is never destroyed; delete it, or let a smart pointer or a scope own "
               "it";
    if (finding->stack->wrapped_by)
        return pool_format(
            "make sure that this object is destroyed, and that its destructor calls %s", release);
    if (finding->blame.is_retain && finding->stack->language && !finding->stack->is_users)
        return pool_format(
            "this takes a reference of its own; do not ask it to retain one that the script owns "
            "already, or call %s on that one",
            release);
    if (finding->blame.is_retain)
        return pool_format("pair this %s with a %s, or drop it if the reference is owned already",
                           call, release);
    if (finding->blame.was_awaited)
        return pool_format("waiting for an event does not release it; call %s as well", release);
    const char *special = apis_fact(API_HELP, NULL, pool_format("%s:%s", finding->type.name, call));
    if (special)
        return special;
    const struct holder_path *path = finding_main_path(finding);
    if (finding->holder.state == HOLDER_HELD && finding->holder.module)
        return pool_format("call %s on what %s holds, before the program ends", release,
                           path && path->is_in_script ? path->text : finding->holder.by);
    if (finding->usage.created > finding->count && finding->count > 2)
        return pool_format("call %s on every path, and before the variable is given a new handle",
                           release);
    return pool_format("call %s once it is no longer needed", release);
}

static const char *scarcity(const struct finding *finding)
{
    const char *limit = apis_fact(API_SCARCE, NULL, finding->type.name);
    return limit && finding->count >= 1000 ? pool_format("%s; ", limit) : "";
}

static const char *hoard_help(const struct finding *finding)
{
    const char *release = releasing_call(finding);
    if (finding->usage.freed_at_exit)
        return pool_format("only exit handlers free these; call %s as soon as each is done with",
                           release);
    if (finding->usage.trend == TREND_PLATEAU)
        return pool_format(
            "a ring or cache fills before anything is freed; make it smaller, or call "
            "%s on finished entries",
            release);
    return pool_format("these pile up and are freed late; call %s as each one finishes", release);
}

static const char *collector_help(const struct finding *finding)
{
    const char *sooner =
        text_equal(finding->stack->language, "julia")
            ? "call finalize on each when it is done, or GC.gc(false) now and then"
            : "drop each reference when it is done, and call gc.collect() if they form cycles";
    const struct holder_path *path = finding_main_path(finding);
    if (path && path->is_in_script && path->kind == PATH_CYCLE)
        return "these wait for the collector, since they hold each other; make one link a "
               "weakref, or clear it when the work is done";
    if (path && path->is_in_script)
        return pool_format(
            "%s keeps these alive; drop each entry when it is finished, or keep fewer", path->text);
    if (finding->usage.freed_at_exit)
        return pool_format("only finalizers at exit freed these; %s", sooner);
    return pool_format("these were still referenced, or waiting for the collector; %s", sooner);
}

/*
 * Advice for handles that a virtual machine's code asked for, and that no native variable holds.
 * NULL for any others.
 */
static const char *machine_help(const struct finding *finding, bool piles_up)
{
    const struct stack *stack = finding->stack;
    bool is_managed =
        stack->is_users ? !stack->maker || stack->maker->is_managed : stack->is_through_binding;
    if (!stack->machine || !is_managed || finding->blame.is_retain ||
        finding->holder.state == HOLDER_HELD)
        return NULL;
    if (piles_up)
        return pool_format(
            "%sthe collector does not see the device's memory, so do not wait for it; "
            "call %s as each one finishes (in %s)",
            scarcity(finding), releasing_call(finding), stack->machine->scoped);
    if (finding->kind != KIND_LEAK)
        return NULL;
    return pool_format("call %s once it is no longer needed (in %s); do not leave it to the "
                       "collector, since %s",
                       releasing_call(finding), stack->machine->scoped, stack->machine->at_exit);
}

static const char *over_release_help(const struct finding *finding)
{
    if (finding_related(finding, RELATION_LENT))
        return "a query only lends its result; retain it first, or do not release it";
    if (!text_equal(finding->type.name, "cl_mapping"))
        return "each create or retain allows one release; remove one, or retain when sharing";
    const struct stack *earlier = finding_related(finding, RELATION_RELEASED);
    return earlier && earlier->key == finding->stack->key
               ? "each map allows one unmap; move the unmap out of the loop, or map in each pass"
               : "each map allows one unmap; remove one of the two";
}

static const char *failure_help(const struct finding *finding)
{
    if (finding->was_never_made)
        return "the failed call made no handle; skip this for it, and set variables to NULL first";
    switch (finding->kind) {
    case KIND_LEAK:
        return pool_format("call %s on the path that the failure takes", releasing_call(finding));
    case KIND_CRASH:
        return "check this call's status, here and in each caller, before its outputs are used";
    case KIND_HANG:
        return "something waits for this call's work, or retries without end; tell it of the "
               "failure";
    case KIND_OVER_RELEASE:
        return "the error path and the clean-up both release it; set it to NULL after the first";
    default:
        return NULL;
    }
}

static const char *exhaustion_help(const struct finding *finding)
{
    const struct holding *lead = finding_leading_holder(finding);
    const struct moment *moment = finding->shortage.moment;
    if (finding->is_only_note)
        return "the program went on after this, so nothing may need to change";
    if (!lead || finding->bytes > moment->bytes)
        return finding->bytes ? "this one call asked for more than the program held; check its "
                                "size, and what else is using the device"
                              : "the program held nothing, so check what else is using the device";
    const char *special = apis_fact(API_HELP_HOARD, NULL, lead->type.name);
    special = path_help(finding) ? path_help(finding) : special;
    if (lead->is_growing)
        return pool_format("this line grew until the failure; %s",
                           special ? special : "drop its results when they are no longer needed");
    return "nothing large was growing; the program needs less at once, or a larger device";
}

const char *help_for(const struct finding *finding)
{
    if ((finding->injected.count || finding->was_never_made) && failure_help(finding))
        return failure_help(finding);
    if (finding->blame.faulty_library)
        return library_fault_help(finding);
    if (finding->kind == KIND_EXHAUSTION)
        return exhaustion_help(finding);
    if (finding->usage.is_backlog)
        return "the driver keeps each until its commands have run; wait for the queue now and then";
    bool piles_up = finding->kind == KIND_HOARD || finding->kind == KIND_LIMIT ||
                    (finding->kind == KIND_LIVE && finding->usage.trend == TREND_GROWING);
    if (piles_up && apis_fact(API_HELP_HOARD, NULL, finding->type.name))
        return apis_fact(API_HELP_HOARD, NULL, finding->type.name);
    const char *of_machine = machine_help(finding, piles_up);
    if (of_machine)
        return of_machine;
    /*
     * A Python script that makes the call itself holds the handle as a bare number, which the
     * collector does not release.
     */
    bool is_collected =
        text_equal(finding->stack->language, "julia") ||
        (text_equal(finding->stack->language, "python") && !finding->stack->is_users);
    if (is_collected &&
        (finding->kind == KIND_HOARD || finding->kind == KIND_LIMIT || finding->kind == KIND_LIVE))
        return pool_format("%s%s", scarcity(finding), collector_help(finding));
    /*
     * If extra references have leaked, the path is no help: its holder may release its own
     * reference, and the leaked ones were taken elsewhere.
     */
    if ((piles_up || (finding->kind == KIND_LEAK && !finding->extra_references)) &&
        path_help(finding))
        return pool_format("%s%s", piles_up ? scarcity(finding) : "", path_help(finding));
    switch (finding->kind) {
    case KIND_LEAK:
        return leak_help(finding);
    case KIND_KEPT:
        if (finding->type.flags & TYPE_IS_POOLED)
            return "these were in use until the end, which is no fault";
        if (finding->stack->bypassed_api && finding->stack->is_users)
            return "SYCL's adapter keeps an in-order queue's last event, and no program can "
                   "release it";
        return "the library keeps these on purpose; if it is yours, say so with --own";
    case KIND_LIVE:
        return finding->usage.trend == TREND_GROWING
                   ? pool_format("this site kept growing; check that each one reaches %s",
                                 releasing_call(finding))
                   : "these may simply have been in use: the process has not run its exit handlers";
    case KIND_HOARD:
    case KIND_LIMIT:
        return pool_format("%s%s", scarcity(finding), hoard_help(finding));
    case KIND_RELEASED_AT_EXIT:
        if (finding->count >= LEAST_TO_GROW)
            return "if these are not needed until the end, release each when it is done with";
        return "harmless for a few objects, provided that the runtime outlives the exit handler";
    case KIND_USE_AFTER_RELEASE:
        return "move the release after the last use, or keep a reference for as long as it is used";
    case KIND_OVER_RELEASE:
        return over_release_help(finding);
    case KIND_EARLY_RELEASE:
        return pool_format("destroy everything made from this %s first", finding->type.name);
    default:
        return "release it before main returns or the runtime is unloaded, not in a static "
               "destructor";
    }
}
