#include "launch/watch.h"

#include "base/clock.h"
#include "base/text.h"
#include "read/ledger_file.h"
#include "read/resident.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PERIOD_MS = 250,
    /*
     * Rest this many times as long as a visit took. Even with thousands of ledgers, visits then
     * take only a hundredth of one core.
     */
    REST_PER_WORK = 100,
};

struct open_ledger {
    const char *name;
    const char *path; /* /proc/self/fd/N */
    int descriptor;
    bool has_looked_for_pid;
    int32_t pid; /* in refaudit's pid namespace; 0 if the process was not found */
    struct ledger_host_memory memory;
};

struct watch {
    const char *folder;
    const char *prefix;
    uint64_t due_ms;
    size_t most_open;
    struct map_entry *met;
    LIST(struct open_ledger *) open;
};

struct watch *watch_begin(const char *folder, const char *prefix)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    struct watch *watch = pool_allocate(1, sizeof *watch);
    *watch = (struct watch){.folder = folder,
                            .prefix = prefix,
                            .due_ms = clock_ms(CLOCK_MONOTONIC) + PERIOD_MS,
                            .most_open = descriptors.rlim_cur / 2};
    return watch;
}

static bool is_ledger_of_run(const struct watch *watch, const char *name)
{
    return text_starts_with(name, watch->prefix) && text_ends_with(name, LEDGER_SUFFIX);
}

static bool is_running(int descriptor)
{
    return flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static void open_new_ledgers(struct watch *watch)
{
    DIR *folder = opendir(watch->folder);
    for (const struct dirent *entry;
         folder && watch->open.count < watch->most_open && (entry = readdir(folder));) {
        if (!is_ledger_of_run(watch, entry->d_name) ||
            !map_add(&watch->met, hash_text(0, entry->d_name), 0))
            continue;
        int descriptor =
            openat(dirfd(folder), entry->d_name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (descriptor < 0)
            continue;
        if (!is_running(descriptor)) {
            close(descriptor);
            continue;
        }
        struct open_ledger *ledger = allocate(1, sizeof *ledger);
        ledger->name = pool_text(entry->d_name);
        ledger->path = pool_format("/proc/self/fd/%d", descriptor);
        ledger->descriptor = descriptor;
        APPEND(watch->open, ledger);
    }
    if (folder)
        closedir(folder);
}

static void sample(struct open_ledger *ledger)
{
    struct ledger_header header;
    if (pread(ledger->descriptor, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.magic, LEDGER_MAGIC, sizeof header.magic) != 0 || header.exited)
        return;
    if (!ledger->has_looked_for_pid)
        ledger->pid = resident_find_process(ledger->path, header.pid);
    ledger->has_looked_for_pid = true;
    struct resident resident = resident_read(ledger->pid);
    uint64_t now_ms = clock_ms(CLOCK_REALTIME);
    if (!resident.bytes || now_ms < header.started_unix_ms)
        return;
    resident_add_sample(&ledger->memory, resident.bytes,
                        (struct ledger_host_sample){now_ms - header.started_unix_ms,
                                                    resident.anonymous, header.memory.held});
    if (pwrite(ledger->descriptor, &ledger->memory, sizeof ledger->memory, LEDGER_HOST_OFFSET) < 0)
        ledger->pid = 0;
}

static bool is_removed(const struct open_ledger *ledger)
{
    struct stat status;
    return fstat(ledger->descriptor, &status) == 0 && !status.st_nlink;
}

static void visit_open_ledgers(struct watch *watch)
{
    size_t kept = 0;
    FOR_EACH(item, watch->open) {
        struct open_ledger *ledger = *item;
        bool is_live = is_running(ledger->descriptor);
        if (is_live)
            sample(ledger);
        if (is_live || is_removed(ledger)) {
            watch->open.items[kept++] = ledger;
        } else {
            close(ledger->descriptor);
            free(ledger);
        }
    }
    watch->open.count = kept;
}

uint64_t watch_visit(struct watch *watch)
{
    uint64_t now_ms = clock_ms(CLOCK_MONOTONIC);
    if (now_ms < watch->due_ms)
        return watch->due_ms - now_ms;
    uint64_t worked_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID);
    open_new_ledgers(watch);
    visit_open_ledgers(watch);
    uint64_t rest_ms = (clock_ms(CLOCK_THREAD_CPUTIME_ID) - worked_ms) * REST_PER_WORK;
    rest_ms = rest_ms > PERIOD_MS ? rest_ms : PERIOD_MS;
    watch->due_ms = now_ms + rest_ms;
    return rest_ms;
}

text_list watch_end(struct watch *watch, text_list *ledgers, struct report *report)
{
    text_list rescued = {0};
    struct map_entry *accounted = NULL;
    FOR_EACH(path, *ledgers)
        map_add(&accounted, hash_text(0, text_base_name(*path)), 0);
    FOR_EACH(item, watch->open) {
        struct open_ledger *ledger = *item;
        if (map_add(&accounted, hash_text(0, ledger->name), 0)) {
            APPEND(*ledgers, ledger->path);
            APPEND(rescued, ledger->name);
            report_note(report,
                        pool_format("the ledger of process %d was removed during the run; refaudit "
                                    "had it open and has read it, but cannot keep it",
                                    ledger_file_pid(ledger->path)));
        } else {
            close(ledger->descriptor);
        }
        free(ledger);
    }
    return rescued;
}
