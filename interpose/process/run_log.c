/* System calls are made directly, since open, write and close are cancellation points. */
#include "process/run_log.h"

#include "base/base.h"
#include "base/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
    NS_PER_MS = 1000000,
    ROOM = RUN_LOG_MAPPED_SIZE - RUN_LOG_HEADER_SIZE,
    /* The rest of the mapped part is kept for processes that can no longer open the file. */
    COMMON_ROOM = ROOM / 4,
};

static char path[PATH_MAX];
static char *mapped;

/*
 * Writing past the limit on file size would raise a signal. Only half of the limit is used, since
 * other processes may be appending too.
 */
static bool is_within_size_limit(uint64_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur / 2;
}

/* Each host and user has its own log: hosts cannot share a mapping, nor users a private file. */
static bool choose_path(void)
{
    static struct utsname system;
    struct writer name = WRITER(path);
    write_text(&name, settings.ledger_dir);
    write_text(&name, "/refaudit-");
    write_text(&name, settings.run_id);
    write_text(&name, "-");
    write_number(&name, geteuid(), 10);
    write_text(&name, "@");
    write_text(&name,
               uname(&system) == 0 && !strchr(system.nodename, '/') ? system.nodename : "host");
    write_text(&name, RUN_LOG_SUFFIX);
    return name.at < name.end;
}

/* Touching a hole in a file raises a signal when the disk is full, so the space is taken first. */
static bool has_mapped_part(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 &&
           (status.st_size >= RUN_LOG_MAPPED_SIZE ||
            (is_within_size_limit(RUN_LOG_MAPPED_SIZE) && fchmod(file, 0600) == 0 &&
             posix_fallocate(file, 0, RUN_LOG_MAPPED_SIZE) == 0));
}

void run_log_open(void)
{
    if (!settings.run_id || !choose_path())
        return;
    int file =
        (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    void *memory = has_mapped_part(file) ? mmap(NULL, RUN_LOG_MAPPED_SIZE, PROT_READ | PROT_WRITE,
                                                MAP_SHARED, file, 0)
                                         : MAP_FAILED;
    syscall(SYS_close, file);
    if (memory != MAP_FAILED)
        STORE(mapped, memory);
}

bool run_log_is_open(void)
{
    return LOAD(mapped);
}

/* Uses the system call, since a preload may fake the time for one process and not for another. */
uint64_t run_log_now(void)
{
    struct timespec now = {0};
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

/*
 * Writes an event in the mapped part, if it fits within `room`. A count of used bytes that is over
 * ROOM tells the reader that events were lost.
 */
static bool copy_in(const struct iovec *fields, size_t size, uint64_t room)
{
    uint64_t *used = (uint64_t *)mapped;
    if (room < ROOM && LOAD(*used) + size > room)
        return false;
    uint64_t end = ADD(*used, size);
    if (end > ROOM)
        return false;
    /* The event's name goes in last, so that a reader never takes half an event for a whole one. */
    char *at = mapped + RUN_LOG_HEADER_SIZE + end;
    for (size_t i = RUN_LOG_FIELDS; i-- > 0;) {
        at -= fields[i].iov_len;
        memcpy(at, fields[i].iov_base, fields[i].iov_len);
        __atomic_thread_fence(__ATOMIC_RELEASE);
    }
    return true;
}

static bool append(const struct iovec *fields, size_t size)
{
    long file = syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_written =
        is_within_size_limit((uint64_t)syscall(SYS_lseek, file, 0L, SEEK_END) + size) &&
        syscall(SYS_writev, file, fields, RUN_LOG_FIELDS) == (long)size;
    syscall(SYS_close, file);
    return is_written;
}

bool run_log_add(struct run_log_entry entry)
{
    if (!run_log_is_open())
        return false;
    int saved_errno = errno;
    uint64_t unix_ns = entry.unix_ns ? entry.unix_ns : run_log_now();
    char pid[16], time[32];
    struct writer writer = WRITER(time);
    write_number(&WRITER(pid), (uint64_t)entry.pid, 10);
    write_number(&writer, unix_ns / NS_PER_MS, 10);
    /* Adding NS_PER_MS keeps the fraction's leading zeros, after a 1 that the point replaces. */
    char *point = writer.at;
    write_number(&writer, NS_PER_MS + unix_ns % NS_PER_MS, 10);
    *point = '.';

    const char *texts[RUN_LOG_FIELDS] = {
        run_event_name(entry.event), pid, time, entry.folder, entry.file, entry.arguments};
    struct iovec fields[RUN_LOG_FIELDS];
    size_t size = 0;
    for (size_t i = 0; i < RUN_LOG_FIELDS; i++) {
        const char *text = texts[i] ? texts[i] : "";
        fields[i] = (struct iovec){(void *)text, strlen(text) + 1};
        size += fields[i].iov_len;
    }
    if (!copy_in(fields, size, COMMON_ROOM) && !append(fields, size))
        copy_in(fields, size, ROOM);
    errno = saved_errno;
    return true;
}
