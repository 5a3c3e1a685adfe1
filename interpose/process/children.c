/* System calls are made directly, since open, read, write and close are cancellation points. */
#include "process/children.h"

#include "base/base.h"
#include "base/settings.h"
#include "common/ledger_format.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 160
};

static bool lacks_dynamic_linker(long file)
{
    Elf64_Ehdr header;
    if (syscall(SYS_pread64, file, &header, sizeof header, 0L) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = 0; header.e_ident[EI_CLASS] == ELFCLASS64 && i < header.e_phnum; i++) {
        Elf64_Word type = PT_NULL;
        syscall(SYS_pread64, file, &type, sizeof type, header.e_phoff + i * header.e_phentsize);
        if (type == PT_INTERP)
            return false;
    }
    return true;
}

/* Returns a descriptor that this process has for the file, or -1. */
static long find_open(const struct stat *wanted)
{
    _Alignas(struct dirent64) char entries[256];
    long found = -1, folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_CLOEXEC),
         size;
    while (folder >= 0 && (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = ((struct dirent64 *)(entries + at))->d_name;
            long file = strtol(name, NULL, 10);
            struct stat status;
            if (*name != '.' && fstat((int)file, &status) == 0 && status.st_ino == wanted->st_ino &&
                status.st_dev == wanted->st_dev && !(syscall(SYS_fcntl, file, F_GETFL) & O_PATH))
                found = file;
        }
    }
    if (folder >= 0)
        syscall(SYS_close, folder);
    return found;
}

bool children_may_ignore_preload(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if ((status.st_mode & (S_ISUID | S_ISGID)) ||
        getxattr(path, "security.capability", NULL, 0) > 0)
        return true;
    /* Closing any descriptor of a file drops the process's locks on it. */
    long file = find_open(&status);
    if (file >= 0)
        return lacks_dynamic_linker(file);
    file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_static = lacks_dynamic_linker(file);
    syscall(SYS_close, file);
    return is_static;
}

static uint64_t unix_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static long open_marker(const char *subject, const char *suffix)
{
    char name[NAME_MAX];
    struct writer writer = {name, name + LONGEST_NAME};
    write_text(&writer, "refaudit-");
    write_text(&writer, settings.run_id);
    write_text(&writer, "-");
    write_text(&writer, subject);
    stpcpy(writer.at, suffix);
    long folder = syscall(SYS_openat, AT_FDCWD, settings.ledger_dir, O_PATH | O_CLOEXEC);
    if (folder < 0)
        return -1;
    long file = syscall(SYS_openat, folder, name,
                        O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    syscall(SYS_close, folder);
    return file;
}

static void write_and_close(long file, const struct iovec *parts, size_t count)
{
    struct rlimit limit;
    if (file < 0)
        return;
    uint64_t size = (uint64_t)syscall(SYS_lseek, file, 0L, SEEK_END);
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    /* A write past the limit would raise a signal, and others may be appending too. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur / 2)
        syscall(SYS_writev, file, parts, count);
    syscall(SYS_close, file);
}

static struct iovec field(const char *text)
{
    return (struct iovec){(void *)text, strlen(text) + 1};
}

void children_mark_unchecked(struct child *child, bool keeps_recorder, pid_t process)
{
    char pid[24], time[24];
    const char *path = child->path;
    write_number(&WRITER(pid), (uint64_t)process, 10);
    write_number(&WRITER(time), unix_ms(), 10);
    syscall(SYS_getcwd, child->folder, sizeof child->folder);
    if (strncmp(path, "/proc/self/", strlen("/proc/self/")) == 0 &&
        readlink(path, child->target, sizeof child->target - 1) > 0)
        path = child->target;
    struct iovec fields[] = {field(keeps_recorder ? "kept" : "dropped"),
                             field(pid),
                             field(time),
                             field(child->folder),
                             field(path),
                             field(child->arguments)};
    write_and_close(open_marker(basename(path), UNCHECKED_SUFFIX), fields, COUNT_OF(fields));
}

void children_mark_killed(pid_t child, int signal)
{
    if (!settings.run_id)
        return;
    int saved_errno = errno;
    char pid[24];
    struct ledger_killing killing = {child, signal, unix_ms()};
    write_number(&WRITER(pid), (uint64_t)child, 10);
    write_and_close(open_marker(pid, KILLED_SUFFIX), &(struct iovec){&killing, sizeof killing}, 1);
    errno = saved_errno;
}
