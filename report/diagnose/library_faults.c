#include "diagnose/library_faults.h"

#include "base/text.h"
#include "model/apis.h"

#include <string.h>

/* The module that made the call, unless the user's own code did. */
static const char *library_of(const struct stack *stack)
{
    if (!stack || stack->first_own == 0)
        return NULL;
    const struct frame *caller = stack->frames[0];
    bool is_library = (caller->is_foreign && !caller->only_forwards) ||
                      apis_fact(API_LIBRARY, stack->api, text_base_name(caller->module));
    return is_library && !caller->is_program ? caller->module : NULL;
}

static bool is_all_within(struct recording *recording, const struct call_pattern *pattern,
                          const char *library)
{
    FOR_EACH(entry, pattern->entries) {
        const struct stack *stack = stack_resolve(recording, entry->stack);
        /*
         * Only the innermost frame is tested, since a library's thread or exit handler has no frame
         * of the user's at all.
         */
        if (!stack || !text_equal(stack->frames[0]->module, library))
            return false;
    }
    return true;
}

/* The index of the frame at which the script's call entered the module. */
static size_t entry_of(const struct stack *stack)
{
    size_t entry = 0;
    while (entry + 1 < stack->depth &&
           text_equal(stack->frames[entry + 1]->module, stack->frames[0]->module))
        entry++;
    return entry;
}

static bool is_same_call(const struct stack *one, const struct stack *other)
{
    return stack_site(one)->place == stack_site(other)->place &&
           one->frames[entry_of(one)]->place == other->frames[entry_of(other)]->place;
}

/*
 * Whether the binding took several references for the object that one call of the script returned,
 * and a later call gave only some back. This does not apply to calls through libffi, where the
 * script has bare handles and no object.
 */
static bool binding_took_too_many(struct recording *recording, struct leaked_handles handles)
{
    const struct stack *created = stack_resolve(recording, handles.pattern->entries.items[0].stack);
    if (!created->language || !is_same_call(created, handles.blamed))
        return false;
    for (size_t i = 0; i < created->site; i++)
        if (text_matches("libffi*", text_base_name(created->frames[i]->module)))
            return false;
    uint64_t taken_in_call = 0, released_in_call = 0, taken_later = 0, released_later = 0;
    FOR_EACH(entry, handles.pattern->entries) {
        bool is_in_call = is_same_call(created, stack_resolve(recording, entry->stack));
        if (entry->role == ROLE_RELEASE)
            *(is_in_call ? &released_in_call : &released_later) += entry->count;
        else
            *(is_in_call ? &taken_in_call : &taken_later) += entry->count;
    }
    return released_later > taken_later && taken_in_call > released_in_call + 1;
}

/* Whether another API has a handle of this value, through which the user could release it. */
static bool is_shared(struct recording *recording, const struct ledger_handle *handle)
{
    const struct handle_type *type = recording_type(recording, handle->head.tag);
    FOR_EACH(ref, recording->file->records[LEDGER_HANDLE]) {
        const struct ledger_handle *other = ledger_get(recording->file, *ref, LEDGER_HANDLE);
        const struct handle_type *its =
            other->address == handle->address ? recording_type(recording, other->head.tag) : NULL;
        if (type && its && !text_equal(its->api, type->api))
            return true;
    }
    return false;
}

/*
 * Whether the runtime itself dropped a reference. The user never sees these handles, so only an
 * object of the runtime's could release one. The runtime is at fault if no such object is left, and
 * the handle's last call was a release on another line than the blamed acquire.
 */
static bool runtime_took_too_many(struct recording *recording, struct leaked_handles handles)
{
    if (!apis_fact(API_HELP_BENEATH, handles.blamed->api, handles.type->name) ||
        !handles.is_lost_without_owner)
        return false;
    const struct pattern_entry *latest = handles.pattern->entries.items;
    FOR_EACH(entry, handles.pattern->entries)
        latest = entry->last >= latest->last ? entry : latest;
    return latest->role == ROLE_RELEASE &&
           stack_site(stack_resolve(recording, latest->stack))->place !=
               stack_site(handles.blamed)->place &&
           !is_shared(recording, handles.first);
}

/* An extension module is known by its package, as in pyopencl/_cl.so. */
static const char *name_of(const char *module)
{
    const char *packages = strstr(module, "-packages/");
    return packages ? strchr(packages, '/') + 1 : text_base_name(module);
}

const char *library_faults_find(struct recording *recording, struct leaked_handles handles)
{
    const char *library = library_of(handles.blamed);
    bool is_at_fault =
        library && is_all_within(recording, handles.pattern, library) &&
        (binding_took_too_many(recording, handles) || runtime_took_too_many(recording, handles));
    return is_at_fault ? name_of(library) : NULL;
}
