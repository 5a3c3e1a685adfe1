/* Answers the requests of include/refaudit.h. */
#include "entry/binding.h"
#include "handles/handle.h"
#include "handles/handle_index.h"
#include "include/refaudit.h"
#include "ledger/catalog.h"
#include "process/exit_report.h"
#include "process/session.h"
#include "process/thread.h"
#include "scan/scan.h"

#include <errno.h>
#include <string.h>

struct held {
    long count;
    long bytes;
};

/*
 * With TYPE_COUNT, sums all types but a framework's blocks. Those come and go with its tensors, so
 * they count only when asked for by name.
 */
static struct held sum_held(unsigned type, uint32_t checkpoint, unsigned skipped_flags)
{
    struct held sum = {0};
    for (ledger_ref ref = 0; ledger_current() && (ref = ledger_next(ref, LEDGER_HANDLE));) {
        const struct ledger_handle *handle = ledger_at(ref);
        unsigned flags = api_types[handle->head.tag].flags;
        if (LOAD(handle->count) &&
            (type == TYPE_COUNT ? !(flags & TYPE_IS_POOLED) : handle->head.tag == type) &&
            handle->checkpoint >= checkpoint && !(handle_flags(handle) & skipped_flags)) {
            sum.count++;
            sum.bytes += flags & TYPE_IS_SIZED ? (long)LOAD(handle->extent.bytes) : 0;
        }
    }
    return session_has_failed() ? (struct held){REFAUDIT_UNKNOWN, REFAUDIT_UNKNOWN} : sum;
}

static long count_held(unsigned type, uint32_t checkpoint, unsigned skipped_flags)
{
    return sum_held(type, checkpoint, skipped_flags).count;
}

static struct held sum_live(const char *type_name)
{
    if (!type_name) {
        struct held all = sum_held(TYPE_COUNT, 0, 0);
        if (ledger_current() && !session_has_failed())
            all.bytes = (long)LOAD(ledger_header()->memory.held);
        return all;
    }
    unsigned type = 0;
    while (type < TYPE_COUNT && strcmp(catalog_type_name(type), type_name) != 0)
        type++;
    if (type < TYPE_COUNT && *type_name)
        return sum_held(type, 0, 0);
    bool may_yet_be_named = strncmp(type_name, USER_TYPE_PREFIX, strlen(USER_TYPE_PREFIX)) == 0;
    return may_yet_be_named ? (struct held){0} : (struct held){-1, -1};
}

static long entry_point(const char *name)
{
    const struct api_function *function = name ? api_find_function(name) : NULL;
    return function && function->api == API_user ? (long)binding_only_record(function) : 0;
}

/* Names the handle, or marks it as ignored if `name` is NULL. */
static void mark(uintptr_t address, const char *name)
{
    struct thread *thread = ledger_current() ? thread_begin_recording() : NULL;
    if (!thread)
        return;
    for (unsigned type = 0; type < TYPE_COUNT; type++) {
        if (name) {
            handle_set_name(&thread->handles, type, address, name);
            continue;
        }
        struct ledger_handle *handle = index_lock(&thread->handles, type, address).record;
        if (!handle)
            continue;
        state_apply(handle, HANDLE_IS_IGNORED);
        record_unlock(&handle->lock);
    }
    thread_end_recording();
}

static bool report_since(uint32_t checkpoint)
{
    bool can_scan = ledger_current() && !tables_locked;
    if (can_scan)
        scan_new_handles(SEARCH_AT_CHECKPOINT, (uintptr_t)__builtin_frame_address(0), NULL,
                         checkpoint);
    bool has_failed = exit_report_since(checkpoint, session_distress());
    if (can_scan)
        scan_forget();
    return has_failed;
}

static long answer(enum refaudit_request request, uintptr_t value, const char *text)
{
    switch (request) {
    case REFAUDIT_IS_ACTIVE:
        return 1;
    case REFAUDIT_CHECKPOINT:
        return ADD(handle_checkpoint, 1);
    case REFAUDIT_LEAKED_SINCE:
        return count_held(TYPE_COUNT, (uint32_t)value, HANDLE_IGNORED);
    case REFAUDIT_REPORT_SINCE:
        return count_held(TYPE_COUNT, (uint32_t)value, HANDLE_IGNORED) &&
               report_since((uint32_t)value);
    case REFAUDIT_LIVE_COUNT:
        return sum_live(text).count;
    case REFAUDIT_LIVE_BYTES:
        return sum_live(text).bytes;
    case REFAUDIT_ENTRY_POINT:
        return entry_point(text);
    case REFAUDIT_NAME:
    case REFAUDIT_IGNORE:
        if (value && (text || request == REFAUDIT_IGNORE))
            mark(value, text);
        return 0;
    case REFAUDIT_IGNORE_BEGIN:
        return ++handle_ignore_depth;
    case REFAUDIT_IGNORE_END:
        return handle_ignore_depth -= handle_ignore_depth > 0;
    }
    return 0;
}

EXPORTED long refaudit_control(int request, uintptr_t value, const char *text);
long refaudit_control(int request, uintptr_t value, const char *text)
{
    int saved_errno = errno;
    long result = answer((enum refaudit_request)request, value, text);
    errno = saved_errno;
    return result;
}
