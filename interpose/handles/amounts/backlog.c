#include "handles/amounts/backlog.h"

#include "handles/amounts/bytes.h"

enum {
    /* Smaller buffers are not watched, since watching slows every call that follows. */
    LEAST_WATCHED = 64 << 10
};

PER_PROCESS bool backlog_is_watching;

/*
 * Watched buffers are numbered as they are made. These hold the latest number: now, at the last
 * command, and at the last wait.
 */
static PER_PROCESS struct {
    uint32_t made;
    uint32_t at_command;
    uint32_t at_wait;
} numbers;

NOINLINE void backlog_note_call(const struct api_function *function, const uintptr_t *words)
{
    uint32_t made = LOAD(numbers.made);
    if (function->waits ||
        (function->blocking_word != NO_WORD && (uint32_t)words[function->blocking_word])) {
        STORE(numbers.at_wait, made);
        STORE(backlog_is_watching, false);
    } else if (function->queues && LOAD(numbers.at_command) != made) {
        STORE(numbers.at_command, made);
    }
}

/* No reset ends such handles in bulk, so their `era` field is free to hold the buffer's number. */
void backlog_note_create(struct ledger_handle *handle)
{
    handle->era = handle->extent.bytes >= LEAST_WATCHED ? ADD(numbers.made, 1) : 0;
    if (handle->era && !LOAD(backlog_is_watching))
        STORE(backlog_is_watching, true);
}

void backlog_note_end(const struct ledger_handle *handle, struct ledger_bytes *site)
{
    uint32_t at_wait = LOAD(numbers.at_wait);
    if (handle->era <= at_wait || handle->era > LOAD(numbers.at_command))
        return;
    bytes_lock();
    if (site->backlog.number != at_wait)
        site->backlog = (struct ledger_share){0, 0, at_wait};
    site->backlog.bytes += handle->extent.bytes;
    site->backlog.count++;
    if (site->backlog.bytes > site->worst_backlog.bytes)
        site->worst_backlog = site->backlog;
    bytes_unlock();
}
