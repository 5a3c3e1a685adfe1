#include "launch/holder_requests.h"

#include "base/clock.h"
#include "base/text.h"
#include "read/ledger_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CALL_WAIT_MS = 3000,
    LOOK_AGAIN_US = 2000,
};

struct request {
    int32_t pid;
    int descriptor;
    struct ledger_header *header; /* shared with the process; NULL once the wait is over */
    uint32_t answers_before;
    const char *trouble;
};

static bool is_running(int descriptor)
{
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(descriptor, LOCK_UN);
    return false;
}

/* Returns why the process cannot be asked, or NULL. */
static const char *send_request(struct request *request, const char *path)
{
    request->descriptor = open(path, O_RDWR | O_CLOEXEC);
    struct ledger_header *header = request->descriptor < 0
                                       ? MAP_FAILED
                                       : mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE,
                                              MAP_SHARED, request->descriptor, 0);
    if (header == MAP_FAILED)
        return pool_format("its ledger cannot be written (%s: %s)", path, strerror(errno));
    request->header = header;
    if (!header->pauses.takes_requests)
        return "it runs under an older recorder, which takes no requests";
    if (!header->pauses.scan_seconds)
        return "it was started with --scan-seconds 0";
    if (header->trouble)
        return pool_format("its recording has stopped: %s", ledger_trouble_text(header->trouble));
    request->answers_before = __atomic_load_n(&header->pauses.answers, __ATOMIC_ACQUIRE);
    __atomic_fetch_or(&header->pauses.due, DUE_ON_REQUEST, __ATOMIC_SEQ_CST);
    return NULL;
}

static void end_wait(struct request *request, const char *trouble)
{
    request->trouble = trouble;
    if (request->header)
        munmap(request->header, sizeof *request->header);
    if (request->descriptor >= 0)
        close(request->descriptor);
    request->header = NULL;
}

/*
 * Withdraws the request, so that the process does not later pause for a search that nobody waits
 * for. Returns false if the search has begun already.
 */
static bool take_back(struct ledger_pauses *pauses)
{
    return __atomic_fetch_and(&pauses->due, ~(uint32_t)DUE_ON_REQUEST, __ATOMIC_SEQ_CST) &
           DUE_ON_REQUEST;
}

static void look_for_answer(struct request *request, uint64_t waited_ms)
{
    struct ledger_pauses *pauses = &request->header->pauses;
    bool was_running = is_running(request->descriptor);
    if (__atomic_load_n(&pauses->answers, __ATOMIC_ACQUIRE) != request->answers_before)
        end_wait(request, *pauses->trouble
                              ? pool_format("%.*s", (int)sizeof pauses->trouble, pauses->trouble)
                              : NULL);
    else if (!was_running)
        end_wait(request, "it ended before it answered");
    else if (waited_ms >= CALL_WAIT_MS && take_back(pauses))
        end_wait(request, pool_format("the search runs at its next GPU call, and it made none in "
                                      "%d seconds; ask again while it is at work",
                                      CALL_WAIT_MS / 1000));
    else if (waited_ms >= 2 * (uint64_t)CALL_WAIT_MS + pauses->scan_seconds * UINT64_C(1000))
        end_wait(request, "its search began, but did not end; it may have been stopped");
}

static bool belongs_to_running_process(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_live = descriptor >= 0 && is_running(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return is_live;
}

void holder_requests_make(struct report *report, text_list ledgers)
{
    LIST(struct request) requests = {0};
    FOR_EACH(path, ledgers) {
        struct request request = {.pid = ledger_file_pid(*path)};
        if (request.pid < 0 || !belongs_to_running_process(*path))
            continue;
        const char *trouble = send_request(&request, *path);
        if (trouble)
            end_wait(&request, trouble);
        APPEND(requests, request);
    }
    if (!requests.count)
        fail("--holders needs a running process whose ledger can be read, and there is none; "
             "without it, the report shows what earlier searches found");

    uint64_t began_ms = clock_ms(CLOCK_MONOTONIC);
    for (bool is_waiting = true; is_waiting; usleep(LOOK_AGAIN_US)) {
        is_waiting = false;
        FOR_EACH(request, requests) {
            if (request->header)
                look_for_answer(request, clock_ms(CLOCK_MONOTONIC) - began_ms);
            is_waiting |= request->header != NULL;
        }
    }

    text_list troubles = {0};
    FOR_EACH(request, requests)
        if (request->trouble)
            APPEND(troubles, pool_format("process %d was not searched for holders: %s",
                                         request->pid, request->trouble));
    FOR_EACH(trouble, troubles) {
        report_note(report, *trouble);
        if (troubles.count == requests.count)
            complain("%s", *trouble);
    }
    if (troubles.count == requests.count)
        exit(STATUS_OWN_FAILURE);
}
