/* Answers the requests of include/refaudit.h. */
#include "handles/handle.h"
#include "handles/handle_index.h"
#include "handles/history.h"
#include "include/refaudit.h"
#include "ledger/names.h"
#include "process/exit_report.h"
#include "process/session.h"
#include "process/thread.h"
#include "scan/scan.h"

#include <errno.h>
#include <string.h>

static long count_held(unsigned type, uint32_t checkpoint, unsigned skipped_flags)
{
    long count = 0;
    for (ledger_ref ref = 0; ledger_current() && (ref = ledger_next(ref, LEDGER_HANDLE));) {
        const struct ledger_handle *handle = ledger_at(ref);
        count += LOAD(handle->count) && (type == TYPE_COUNT || handle->head.tag == type) &&
                 handle->checkpoint >= checkpoint && !(handle_flags(handle) & skipped_flags);
    }
    return session_has_failed() ? REFAUDIT_UNKNOWN : count;
}

static long count_live(const char *type_name)
{
    unsigned type = 0;
    while (type < TYPE_COUNT && (!type_name || strcmp(api_types[type].name, type_name) != 0))
        type++;
    return type == TYPE_COUNT && type_name ? -1 : count_held(type, 0, 0);
}

/* Without a name, the handle is to be ignored. */
static void mark(uintptr_t address, const char *name)
{
    struct thread *thread = ledger_current() ? thread_begin_recording() : NULL;
    if (!thread)
        return;
    for (unsigned type = 0; type < TYPE_COUNT; type++) {
        struct ledger_handle *handle = index_lock(&thread->handles, type, address).record;
        if (!handle)
            continue;
        struct ledger_entry *entry =
            name && handle->count ? history_entry(&thread->handles, handle, ROLE_NAME, 0) : NULL;
        if (entry)
            names_drop(__atomic_exchange_n(&entry->first, names_add(name), __ATOMIC_SEQ_CST));
        if (!name)
            state_apply(handle, HANDLE_IS_IGNORED);
        record_unlock(&handle->lock);
    }
    thread_end_recording();
}

static bool report_since(uint32_t checkpoint)
{
    bool can_scan = ledger_current() && !tables_locked;
    if (can_scan)
        scan_new_handles((uintptr_t)__builtin_frame_address(0), checkpoint);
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
        return count_live(text);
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
