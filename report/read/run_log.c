#include "read/run_log.h"

#include "base/clock.h"
#include "base/text.h"
#include "read/inputs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A parent logs only the beginning of a very long shell command line. */
    LINE_COMPARED = 4096,
};

struct start {
    struct run_entry *entry;
    struct start *earlier; /* the same process's previous start that still has no arrival */
    bool is_settled;
};

struct pairing {
    struct run_log *log;
    LIST(struct start *) starts;
    /*
     * The latest start without an arrival, by pid. The shell of system or popen has no pid in the
     * log, so its key is its command line.
     */
    struct map_entry *waiting;
    struct map_entry *shells; /* by command line, the latest arrival of such a shell */
    struct map_entry *programs;
    struct map_entry *recorded; /* the processes that have ledgers */
};

struct mapped_file {
    char *bytes;
    size_t size;
};

static enum run_event event_named(const char *name)
{
    enum run_event event = 0;
    while (event < RUN_EVENTS && !text_equal(run_event_name(event), name))
        event++;
    return event;
}

/* Skips whatever does not begin with an event's name: the header, zeros, or an unfinished event. */
static void add_entries(run_entries *entries, struct mapped_file file)
{
    struct run_entry entry;
    size_t count = 0;
    for (const char *at = file.bytes, *end = at + file.size, *stop;
         (stop = memchr(at, '\0', (size_t)(end - at))); at = stop + 1) {
        if (!count && (!*at || (entry.event = event_named(at)) == RUN_EVENTS))
            continue;
        entry.fields[count++] = at;
        if (count < RUN_LOG_FIELDS)
            continue;
        char *fraction;
        entry.pid = (int32_t)strtol(entry.fields[RUN_LOG_PID], NULL, 10);
        entry.unix_ns = strtoull(entry.fields[RUN_LOG_TIME], &fraction, 10) * NS_PER_MS;
        entry.unix_ns += *fraction == '.' ? strtoull(fraction + 1, NULL, 10) : 0;
        APPEND(*entries, entry);
        count = 0;
    }
}

static struct mapped_file map_file(const char *path)
{
    struct mapped_file file = {0};
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return file;
    void *bytes = fstat(descriptor, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
    close(descriptor);
    return bytes == MAP_FAILED ? file : (struct mapped_file){bytes, (size_t)status.st_size};
}

/*
 * Whether events were lost because the log's mapped part was full. A file that starts with an event
 * has no header to say so: run_log_reduce wrote it, or an earlier release of refaudit did.
 */
static bool has_overflowed(struct mapped_file file)
{
    static const char no_bytes[RUN_LOG_HEADER_SIZE / 2];
    uint64_t used;
    if (file.size < RUN_LOG_HEADER_SIZE ||
        memcmp(file.bytes + sizeof used, no_bytes, sizeof no_bytes) != 0)
        return false;
    memcpy(&used, file.bytes, sizeof used);
    return used > RUN_LOG_MAPPED_SIZE - RUN_LOG_HEADER_SIZE;
}

static struct run_entry kept(struct run_entry entry)
{
    for (size_t i = 0; i < RUN_LOG_FIELDS; i++)
        entry.fields[i] = pool_text(entry.fields[i]);
    return entry;
}

static uint64_t line_key(const struct run_entry *entry)
{
    return hash_text(0, pool_format("%.*s", LINE_COMPARED, entry->fields[RUN_LOG_ARGUMENTS]));
}

static struct start **waiting_for_pid(struct pairing *pairing, int32_t pid)
{
    return (struct start **)map_slot(&pairing->waiting, (uint64_t)pid, 0);
}

static struct start **waiting_for(struct pairing *pairing, const struct run_entry *entry)
{
    return entry->pid ? waiting_for_pid(pairing, entry->pid)
                      : (struct start **)map_slot(&pairing->waiting, 0, line_key(entry));
}

static bool settle(struct start **latest)
{
    if (!*latest)
        return false;
    (*latest)->is_settled = true;
    *latest = (*latest)->earlier;
    return true;
}

static void note_arrival(struct pairing *pairing, const struct run_entry *entry)
{
    const char *program = entry->fields[RUN_LOG_FILE];
    pairing->log->arrivals++;
    if (map_add(&pairing->programs, hash_text(0, program), 0))
        APPEND(pairing->log->programs, pool_text(program));
    if (settle(waiting_for_pid(pairing, entry->pid)) || !*entry->fields[RUN_LOG_ARGUMENTS])
        return;
    settle((struct start **)map_slot(&pairing->waiting, 0, line_key(entry)));
    *map_slot(&pairing->shells, line_key(entry), 0) = (void *)entry;
}

static void note_end(struct pairing *pairing, int32_t pid, int signal, uint64_t unix_ms)
{
    struct start **latest = waiting_for_pid(pairing, pid);
    if (*latest && (*latest)->entry->event == RUN_START)
        (*latest)->entry->event = RUN_START_CUT_SHORT;
    if (signal)
        APPEND(pairing->log->killings, (struct ledger_killing){pid, signal, unix_ms});
}

static void note_exit(struct pairing *pairing, struct run_exit exit)
{
    if (*map_slot(&pairing->recorded, (uint64_t)exit.pid, 0))
        APPEND(pairing->log->exits, exit);
}

static void apply(struct pairing *pairing, struct run_entry *entry)
{
    if (entry->event < RUN_START_FAILED) {
        struct start **latest = waiting_for(pairing, entry),
                     *start = pool_allocate(1, sizeof *start);
        *start = (struct start){entry, *latest, false};
        APPEND(pairing->starts, *latest = start);
    } else if (entry->event == RUN_START_FAILED) {
        settle(waiting_for(pairing, entry));
    } else if (entry->event == RUN_ARRIVED) {
        note_arrival(pairing, entry);
    } else if (entry->event == RUN_ENDED || entry->event == RUN_EXITED) {
        int status = (int)strtol(entry->fields[RUN_LOG_FILE], NULL, 10);
        const struct run_entry *process =
            entry->pid ? entry : *map_slot(&pairing->shells, line_key(entry), 0);
        if (process && entry->event == RUN_EXITED)
            note_exit(pairing, (struct run_exit){process->pid, status});
        else if (process)
            note_end(pairing, process->pid, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                     entry->unix_ns / NS_PER_MS);
    } else if (entry->event == RUN_RECORDING) {
        map_add(&pairing->recorded, (uint64_t)entry->pid, 0);
        APPEND(pairing->log->ledgers, pool_text(entry->fields[RUN_LOG_FILE]));
    } else if (entry->event == RUN_LISTED) {
        pairing->log->listing = kept(*entry);
    } else {
        APPEND(pairing->log->gaps, kept(*entry));
    }
}

static int compare_times(const void *left, const void *right)
{
    return ORDER(((const struct run_entry *)left)->unix_ns,
                 ((const struct run_entry *)right)->unix_ns);
}

struct run_log run_log_read(const char *folder, const char *prefix, struct ledger_killing command)
{
    struct run_log log = {0};
    struct pairing pairing = {.log = &log};
    run_entries entries = {0};
    LIST(struct mapped_file) mapped = {0};
    inputs_add_files(&log.files, folder, prefix, RUN_LOG_SUFFIX);
    FOR_EACH(path, log.files) {
        struct mapped_file file = map_file(*path);
        if (!file.size) {
            /* A name with @ is a log of this release, which is empty only if the disk was full. */
            if (!strchr(text_base_name(*path), '@'))
                APPEND(log.empty_files, *path);
            continue;
        }
        APPEND(mapped, file);
        add_entries(&entries, file);
        log.has_lost_entries |= has_overflowed(file);
    }
    SORT(entries, compare_times);
    FOR_EACH(entry, entries)
        apply(&pairing, entry);
    if (command.signal)
        note_end(&pairing, command.pid, command.signal, command.unix_ms);
    FOR_EACH(start, pairing.starts)
        if (!(*start)->is_settled)
            APPEND(log.gaps, kept(*(*start)->entry));
    FOR_EACH(file, mapped)
        munmap(file->bytes, file->size);
    return log;
}

static void write_entry(FILE *out, const struct run_entry *entry)
{
    for (size_t i = 0; i < RUN_LOG_FIELDS; i++) {
        fputs(i == RUN_LOG_EVENT ? run_event_name(entry->event) : entry->fields[i], out);
        fputc('\0', out);
    }
}

void run_log_reduce(const struct run_log *log)
{
    if (!log->files.count || log->has_lost_entries)
        return;
    /* A running process may have the old file mapped, so write a new file and rename it. */
    const char *partial = pool_format("%s.partial", log->files.items[0]);
    int descriptor =
        log->gaps.count ? open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (log->gaps.count && !out)
        return;
    FOR_EACH(gap, log->gaps)
        write_entry(out, gap);
    if (out && (fclose(out) != 0 || rename(partial, log->files.items[0]) != 0)) {
        unlink(partial);
        return;
    }
    for (size_t i = out != NULL; i < log->files.count; i++)
        unlink(log->files.items[i]);
}
