#include "process/streams.h"

#include "base/base.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct identity {
    uint64_t device;
    uint64_t inode;
    uint64_t born_ns; /* a new file can be given the inode of a deleted one */
    uint64_t mode;    /* 0 for a closed descriptor */
};

static struct stream {
    struct identity identity;
    char path[PATH_MAX]; /* of a file or terminal */
} streams[STDERR_FILENO + 1];

static struct identity identity_of(int descriptor)
{
    struct statx status;
    if (statx(descriptor, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME, &status) == 0)
        return (struct identity){
            (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor, status.stx_ino,
            status.stx_mask & STATX_BTIME
                ? (uint64_t)status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec
                : 0,
            status.stx_mode & S_IFMT};
    /* Older containers forbid statx. */
    struct stat plain;
    if (fstat(descriptor, &plain) == 0)
        return (struct identity){plain.st_dev, plain.st_ino, 0, plain.st_mode & S_IFMT};
    return (struct identity){0};
}

static void remember(int descriptor, const char *link)
{
    struct stream *stream = &streams[descriptor];
    stream->identity = identity_of(descriptor);
    if ((S_ISREG(stream->identity.mode) || S_ISCHR(stream->identity.mode)) &&
        readlink(link, stream->path, sizeof stream->path - 1) < 0)
        *stream->path = '\0';
}

void streams_remember(void)
{
    remember(STDOUT_FILENO, "/proc/self/fd/1");
    remember(STDERR_FILENO, "/proc/self/fd/2");
}

static bool leads_to(int descriptor, const struct stream *stream)
{
    struct identity identity = identity_of(descriptor);
    return identity.mode && memcmp(&identity, &stream->identity, sizeof identity) == 0 &&
           (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

bool streams_are_intact(void)
{
    return leads_to(STDOUT_FILENO, &streams[STDOUT_FILENO]) &&
           leads_to(STDERR_FILENO, &streams[STDERR_FILENO]);
}

/* A program that redirects a stream often keeps a copy of it. */
static int find_copy(const struct stream *stream)
{
    _Alignas(struct dirent64) char entries[2048];
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC), found = -1;
    for (long size; found < 0 && (size = syscall(SYS_getdents64, folder, entries, 2048)) > 0;) {
        for (long at = 0; at < size && found < 0;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            int descriptor = (int)strtol(entry->d_name, NULL, 10);
            found = leads_to(descriptor, stream) ? descriptor : -1;
            at += entry->d_reclen;
        }
    }
    if (folder >= 0)
        close(folder);
    return found;
}

/* Returns a new descriptor above the standard ones, or -1. */
static int recover(int descriptor)
{
    const struct stream *stream = &streams[descriptor];
    int found = leads_to(descriptor, stream) ? descriptor : find_copy(stream), opened = -1;
    if (found < 0 && *stream->path)
        found = opened = open(stream->path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK);
    if (opened >= 0)
        fcntl(opened, F_SETFL, O_APPEND);
    int copy = leads_to(found, stream) ? fcntl(found, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
    if (opened >= 0)
        close(opened);
    return copy;
}

void streams_restore(void)
{
    int recovered[COUNT_OF(streams)];
    bool is_intact[COUNT_OF(streams)];
    for (int number = STDOUT_FILENO; number <= STDERR_FILENO; number++) {
        is_intact[number] = leads_to(number, &streams[number]);
        recovered[number] = is_intact[number] ? -1 : recover(number);
    }
    for (int number = STDOUT_FILENO; number <= STDERR_FILENO; number++)
        if (!is_intact[number] && dup2(recovered[number], number) < 0)
            close(number);
}
