#include "scan/pauses.h"

#include "base/settings.h"
#include "handles/amounts/due.h"
#include "handles/amounts/gauge.h"
#include "handles/followed.h"
#include "scan/scan.h"
#include "stacks/pointers.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    MOST_PAUSES = 16,
    MOST_GROWTH_MS = 1000,
    MOST_REFUSAL_MS = 2000,
    /* All pauses together may take this long, plus 1/PARTS_OF_ELAPSED of the time gone by. */
    FIRST_ALLOWANCE_MS = 250,
    PARTS_OF_ELAPSED = 50,
    LEAST_USEFUL_MS = 50,
    /* A pause must not use up the time that a watchdog's alarm gives the program. */
    PARTS_OF_ALARM = 10,
    LOOK_AGAIN_MS = 100,
    MOST_TURN_MS = 1000,
    NS_PER_MS = 1000000,
    UNASKED = DUE_FOR_GROWTH | DUE_FOR_REFUSAL,
};

static PER_PROCESS struct {
    uint8_t lock; /* a thread that finds it taken goes on, except under --explain */
    bool has_given_up;
    bool has_had_refusal;
    uint32_t count;
    uint32_t not_before_ms;
    int64_t spent_ms;
    int64_t needed_ms; /* twice the last time limit that proved too short */
} pauses;

static struct unwinder unwinder;
static uint32_t startup_filters;

/*
 * Joins the digits of "Seccomp:" and "Seccomp_filters:" into a number that any new filter changes.
 */
static uint32_t read_filters(void)
{
    static const char key[] = "\nSeccomp";
    static char block[2048];
    long file = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return UINT32_MAX;
    uint32_t digits = 0;
    size_t matched = 0;
    for (long got; (got = syscall(SYS_read, file, block, sizeof block)) > 0;) {
        for (const char *at = block; at < block + got; at++) {
            if (*at == '\n')
                matched = 1;
            else if (key[matched])
                matched = *at == key[matched] ? matched + 1 : 0;
            else if (*at >= '0' && *at <= '9')
                digits = 10 * digits + (uint32_t)(*at - '0');
        }
    }
    syscall(SYS_close, file);
    return digits;
}

void pauses_note_startup(void)
{
    int saved_errno = errno;
    startup_filters = read_filters();
    errno = saved_errno;
}

/* A seccomp filter that the program has added may kill it for starting the helper process. */
static bool has_own_filter(void)
{
    int cancel_state = slow_work_begin();
    uint32_t filters = read_filters();
    slow_work_end(cancel_state);
    return filters != startup_filters;
}

/*
 * A driver also runs callbacks on its own threads. No intercepted call is under way there, so only
 * the stack shows that the driver is the caller.
 */
static bool is_called_by_driver(const struct unwound_stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct image *image = stack->frames[i].image;
        /* Skip the program itself, whose path is empty: it may have an API's loader linked in. */
        for (unsigned api = 0; api < API_COUNT; api++)
            if (!apis[api].is_layer && image_implements(image, api) && *image->elf.path)
                return true;
    }
    return false;
}

static void set_due(uint32_t bits)
{
    __atomic_fetch_or(&ledger_header()->pauses.due, bits, __ATOMIC_SEQ_CST);
}

/* Returns which of the given bits were set. */
static uint32_t clear_due(uint32_t bits)
{
    return __atomic_fetch_and(&ledger_header()->pauses.due, ~bits, __ATOMIC_SEQ_CST) & bits;
}

static int64_t least(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static int64_t users_limit_ms(void)
{
    return (int64_t)settings.scan_seconds * 1000;
}

static const char *search(enum ledger_search_cause cause, const uintptr_t *words, int64_t most_ms)
{
    const char *trouble = scan_run(&(struct scan_request){.cause = cause,
                                                          .live_stack = (uintptr_t)words,
                                                          .most_ns = (uint64_t)most_ms * NS_PER_MS,
                                                          .frames = &unwinder.stack});
    if (!trouble)
        gauge_visit_sites(due_note_searched, NULL);
    return trouble;
}

static void answer_request(const uintptr_t *words)
{
    struct ledger_pauses *shared = &ledger_header()->pauses;
    const char *trouble = has_own_filter() ? "the program has a seccomp filter, which may forbid it"
                                           : search(SEARCH_ON_REQUEST, words, users_limit_ms());
    write_text(&WRITER(shared->trouble), trouble ? trouble : "");
    ADD(shared->answers, 1);
}

/*
 * How long a pause may take, given the program's alarm. A repeating timer sets no limit, since it
 * is no deadline: a pause only delays its next tick.
 */
static int64_t limit_before_alarm_ms(void)
{
    struct itimerval timer = {0};
    syscall(SYS_getitimer, ITIMER_REAL, &timer);
    if (!timerisset(&timer.it_value) || timerisset(&timer.it_interval))
        return INT64_MAX;
    return (timer.it_value.tv_sec * 1000 + timer.it_value.tv_usec / 1000) / PARTS_OF_ALARM;
}

static void wait_for(int64_t ms)
{
    STORE(pauses.not_before_ms, ledger_now_ms() + (uint32_t)ms);
}

static void pause_unasked(const uintptr_t *words)
{
    bool is_refusal = due_searches() & DUE_FOR_REFUSAL;
    bool is_exempt = is_refusal && !pauses.has_had_refusal;
    /* The last of the pauses is reserved for the first call that the driver refuses. */
    uint32_t most_pauses = is_refusal || pauses.has_had_refusal ? MOST_PAUSES : MOST_PAUSES - 1;
    if (pauses.count >= most_pauses || ledger_header()->at_exit.calls ||
        (pauses.has_given_up && !is_exempt) || has_own_filter()) {
        clear_due(is_refusal ? UNASKED : DUE_FOR_GROWTH);
        return;
    }
    uint64_t began_ns = ledger_now_ns();
    int64_t longest = least(is_refusal ? MOST_REFUSAL_MS : MOST_GROWTH_MS, users_limit_ms());
    int64_t allowance = is_exempt ? longest
                                  : FIRST_ALLOWANCE_MS - pauses.spent_ms +
                                        (int64_t)(began_ns / NS_PER_MS / PARTS_OF_ELAPSED);
    int64_t needed =
        pauses.needed_ms && !is_exempt ? least(pauses.needed_ms, longest) : LEAST_USEFUL_MS;
    int64_t limit = least(least(longest, allowance), limit_before_alarm_ms());
    if (limit < needed) {
        STORE(pauses.has_had_refusal, pauses.has_had_refusal || is_refusal);
        wait_for(allowance < needed ? (needed - allowance) * PARTS_OF_ELAPSED : LOOK_AGAIN_MS);
        return;
    }

    uint32_t causes = clear_due(UNASKED);
    const char *trouble = search(is_refusal ? SEARCH_FOR_REFUSAL : SEARCH_FOR_GROWTH, words, limit);
    int64_t took = (int64_t)((ledger_now_ns() - began_ns) / NS_PER_MS) + 1;
    pauses.count++;
    pauses.spent_ms += is_exempt ? 0 : took;
    STORE(pauses.has_had_refusal, pauses.has_had_refusal || is_refusal);
    if (trouble && took >= limit && limit < longest) {
        pauses.needed_ms = 2 * limit;
        set_due(causes);
    } else if (trouble) {
        pauses.has_given_up = true;
    }
}

COLD bool pauses_may_begin(void)
{
    uint32_t due = due_searches();
    return !LOAD(pauses.lock) &&
           ((due & DUE_ON_REQUEST) || ((due & DUE_FOR_REFUSAL) && !LOAD(pauses.has_had_refusal)) ||
            ledger_now_ms() >= LOAD(pauses.not_before_ms));
}

COLD void pauses_take(const uintptr_t *words)
{
    if (recording_depth || tables_locked || !pauses_may_begin() || !record_try_lock(&pauses.lock))
        return;
    unwinder_run(&unwinder, words, MAX_UNWOUND);
    if (!is_called_by_driver(&unwinder.stack)) {
        if (clear_due(DUE_ON_REQUEST))
            answer_request(words);
        if (due_searches() & UNASKED)
            pause_unasked(words);
    }
    record_unlock(&pauses.lock);
}

/* The wait times out, since the other thread's search may need a lock that this thread holds. */
static bool wait_for_turn(void)
{
    uint32_t began_ms = ledger_now_ms();
    while (!record_try_lock(&pauses.lock)) {
        if (ledger_now_ms() - began_ms > MOST_TURN_MS)
            return false;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NS_PER_MS / 10}, NULL);
    }
    return true;
}

COLD void pauses_find_slots(const uintptr_t *words, bool is_inside_call)
{
    static PER_PROCESS uint64_t spent_ns;
    followed_pointers = followed_call = 0;
    if (recording_depth || tables_locked || !ledger_current() ||
        LOAD(spent_ns) >= (uint64_t)FOLLOW_SECONDS * 1000 * NS_PER_MS)
        return;
    bool is_on_followed = followed_is_first_argument(words);
    uint64_t began_ns = is_on_followed ? ledger_now_ns() : 0;
    if (is_on_followed && !wait_for_turn()) {
        ADD(spent_ns, ledger_now_ns() - began_ns);
        return;
    }
    if (!is_on_followed &&
        (is_inside_call || !followed_take_due_search() || !record_try_lock(&pauses.lock)))
        return;
    began_ns = ledger_now_ns();
    unwinder_run(&unwinder, words, MAX_UNWOUND);
    if (is_on_followed)
        followed_call = followed_add_call(words, &unwinder.stack);
    if (!is_inside_call && users_limit_ms() && !is_called_by_driver(&unwinder.stack) &&
        !has_own_filter() &&
        !scan_run(&(struct scan_request){.cause = SEARCH_ON_REQUEST,
                                         .live_stack = (uintptr_t)&words[FIRST_STACK_WORD],
                                         .most_ns = (uint64_t)users_limit_ms() * NS_PER_MS,
                                         .is_for_followed = true}))
        followed_pointers = pointers_keep(0, words, &unwinder.stack);
    ADD(spent_ns, ledger_now_ns() - began_ns);
    record_unlock(&pauses.lock);
}
