#include "handles/trace.h"

static PER_PROCESS uint64_t latest_ns;

static uint64_t unique_time(void)
{
    uint64_t now = ledger_now_ns(), latest = LOAD(latest_ns), next;
    do
        next = now > latest ? now : latest + 1;
    while (!__atomic_compare_exchange_n(&latest_ns, &latest, next, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST));
    return next;
}

NOINLINE void trace_add(const struct operation *operation, const struct ledger_handle *handle,
                        enum ledger_role role)
{
    ledger_ref ref = ledger_allocate(&operation->cache->cursor, sizeof(struct ledger_trace));
    if (!ref)
        return;
    struct ledger_trace *trace = ledger_at(ref);
    trace->role = (uint8_t)role;
    trace->thread = (uint16_t)operation->cache->thread;
    trace->stack = operation->stack->self;
    trace->count = handle->count;
    trace->address = handle->address;
    trace->ns = unique_time();
    ledger_publish(&trace->head, LEDGER_TRACE, handle->head.tag);
}
