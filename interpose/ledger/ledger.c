#include "ledger/ledger.h"

#include "base/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
    GRANULE_SIZE = GRANULE_UNITS * LEDGER_UNIT,
    CURSOR_UNITS = 128,
    MAX_TEXT = 32 << 10,
    NS_PER_MS = 1000000,
    /*
     * Under a limit on address space, the ledger takes at most one part in this many. The program
     * needs the rest.
     */
    ADDRESS_SPACE_SHARE = 16,
};

char *ledger_granules[LEDGER_MAX_SIZE / GRANULE_SIZE];
static char path[PATH_MAX];
static uint32_t no_ledger, ledgers_made;
uint32_t *ledger_number = &no_ledger;

static PER_PROCESS struct {
    uint8_t lock;
    uint8_t shared_lock;
    struct ledger_cursor shared;
    ledger_ref used;
    uint32_t granules;
    ino_t inode;
} file;
static uint64_t started_ns;
static uint64_t started_coarse_ns;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

uint32_t ledger_now_ms(void)
{
    return (uint32_t)((read_clock(CLOCK_MONOTONIC_COARSE) - started_coarse_ns) / NS_PER_MS);
}

uint64_t ledger_now_ns(void)
{
    return read_clock(CLOCK_MONOTONIC) - started_ns;
}

const char *ledger_path(void)
{
    return path;
}

static int map_granules(int descriptor, uint32_t count)
{
    off_t offset = (off_t)file.granules * GRANULE_SIZE;
    size_t size = (size_t)count * GRANULE_SIZE;

    /*
     * Growing past the limit on file size would raise SIGXFSZ. Touching a hole on a full disk would
     * raise SIGBUS, so the space is allocated first.
     */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && (rlim_t)offset + size > limit.rlim_cur)
        return EFBIG;
    if (getrlimit(RLIMIT_AS, &limit) == 0 &&
        (rlim_t)offset + size > limit.rlim_cur / ADDRESS_SPACE_SHARE)
        return ENOMEM;
    int error;
    do
        error = posix_fallocate(descriptor, offset, (off_t)size);
    while (error == EINTR);
    if (error)
        return error;

    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
    if (memory == MAP_FAILED)
        return errno;
    madvise(memory, size, MADV_DONTFORK);
    for (uint32_t i = 0; i < count; i++)
        ledger_granules[file.granules++] = memory + (size_t)i * GRANULE_SIZE;
    STORE(ledger_header()->size, (uint64_t)file.granules * GRANULE_SIZE);
    return 0;
}

/* Returns 0, an errno value, or -1 if the ledger has reached --max-ledger. */
static int try_to_grow(void)
{
    uint64_t room = (settings.max_ledger_mib << 20) / GRANULE_SIZE - file.granules;
    if (!room)
        return -1;
    uint32_t wanted = file.granules / 8 + 1;

    /* No descriptor is kept: the program could close it, or count on its number being free. */
    int cancel_state = slow_work_begin();
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    struct stat status;
    int error = ESTALE;
    if (descriptor < 0)
        error = errno;
    else if (fstat(descriptor, &status) == 0 && status.st_ino == file.inode)
        error = map_granules(descriptor, wanted < room ? wanted : (uint32_t)room);
    if (descriptor >= 0)
        close(descriptor);
    slow_work_end(cancel_state);
    return error;
}

static bool grow(void)
{
    if (!ledger_current())
        return false;
    int error = try_to_grow();
    if (error)
        ledger_stop(error < 0 ? TROUBLE_CAP : TROUBLE_GROW, error < 0 ? 0 : error);
    return !error;
}

bool ledger_try_reserve(size_t size)
{
    lock_take(&file.lock);
    size_t end = (size_t)file.used * LEDGER_UNIT + size;
    bool fits = ledger_current() && end <= (settings.max_ledger_mib << 20) / 2;
    while (fits && end > (size_t)file.granules * GRANULE_SIZE)
        fits = try_to_grow() == 0;
    lock_drop(&file.lock);
    return fits;
}

static ledger_ref take_units(uint32_t units)
{
    lock_take(&file.lock);
    ledger_ref ref = file.used;
    if (ref % GRANULE_UNITS + units > GRANULE_UNITS)
        ref += GRANULE_UNITS - ref % GRANULE_UNITS;
    if (ref / GRANULE_UNITS < file.granules || grow())
        file.used = ref + units + units % 2;
    else
        ref = 0;
    lock_drop(&file.lock);
    return ref;
}

static ledger_ref take_from(struct ledger_cursor *cursor, uint32_t units)
{
    if (units > CURSOR_UNITS / 4)
        return take_units(units);
    if (units % 2 == 0)
        cursor->next += cursor->next % 2;
    if (cursor->next + units > cursor->end) {
        ledger_ref stretch = take_units(CURSOR_UNITS);
        if (!stretch)
            return 0;
        *cursor = (struct ledger_cursor){stretch, stretch + CURSOR_UNITS};
    }
    cursor->next += units;
    return cursor->next - units;
}

NOINLINE ledger_ref ledger_allocate(struct ledger_cursor *cursor, size_t size)
{
    uint32_t units = (uint32_t)((size + LEDGER_UNIT - 1) / LEDGER_UNIT);
    if (!cursor)
        lock_take(&file.shared_lock);
    ledger_ref ref = take_from(cursor ? cursor : &file.shared, units);
    if (!cursor)
        lock_drop(&file.shared_lock);
    if (ref) {
        struct ledger_head head = {.kind = LEDGER_FREE, .units = (uint16_t)units};
        uint32_t word;
        memcpy(&word, &head, sizeof word);
        STORE(*(uint32_t *)ledger_at(ref), word);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
    }
    return ref;
}

void ledger_write_text(ledger_ref ref, const char *bytes, size_t length)
{
    struct ledger_text *text = ledger_at(ref);
    text->length = (uint32_t)length;
    memcpy(text->bytes, bytes, length);
    text->bytes[length] = '\0';
    ledger_publish(&text->head, LEDGER_TEXT, 0);
}

ledger_ref ledger_add_bytes(const char *bytes, size_t length)
{
    if (length > MAX_TEXT)
        length = MAX_TEXT;
    ledger_ref ref = ledger_allocate(NULL, sizeof(struct ledger_text) + length + 1);
    if (ref)
        ledger_write_text(ref, bytes, length);
    return ref;
}

ledger_ref ledger_add_text(const char *text)
{
    return text ? ledger_add_bytes(text, strlen(text)) : 0;
}

static bool is_used(ledger_ref ref)
{
    return LOAD(((const struct ledger_head *)ledger_at(ref))->kind);
}

/*
 * Returns the next record's ref, or `end`. Another thread may allocate the unused units that the
 * loop has just passed, so the next used unit may be the inside of that thread's record. A record's
 * head is written first, so a second pass finds it.
 */
static ledger_ref skip_unused(ledger_ref first, ledger_ref end)
{
    for (;;) {
        ledger_ref ref = first;
        while (ref < end && !is_used(ref))
            ref++;
        if (ref == end || ref == first)
            return ref;
        end = ref;
    }
}

ledger_ref ledger_next(ledger_ref ref, enum ledger_kind kind)
{
    ledger_ref end = (ledger_ref)(LOAD(ledger_header()->size) / LEDGER_UNIT);
    ref = ref ? ref + ((struct ledger_head *)ledger_at(ref))->units
              : LEDGER_HEADER_SIZE / LEDGER_UNIT;
    while ((ref = skip_unused(ref, end)) < end) {
        const struct ledger_head *head = ledger_at(ref);
        if (LOAD(head->kind) == kind)
            return ref;
        ref += head->units;
    }
    return 0;
}

static ledger_ref add_command(void)
{
    static char command[MAX_TEXT / 4];
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, command, sizeof command);
    if (descriptor >= 0)
        close(descriptor);
    return length > 0 ? ledger_add_bytes(command, (size_t)length)
                      : ledger_add_text(program_invocation_name);
}

static NOINLINE void fill_header(const char *host)
{
    struct ledger_header *header = ledger_header();
    memcpy(header->magic, LEDGER_MAGIC, sizeof header->magic);
    header->version = LEDGER_VERSION;
    header->started_unix_ms = read_clock(CLOCK_REALTIME) / NS_PER_MS;
    header->pid = getpid();
    header->parent_pid = getppid();
    header->rank = settings.rank;
    header->traced = settings.trace;
    header->pauses.scan_seconds = (uint32_t)settings.scan_seconds;
    header->pauses.takes_requests = true;
    memcpy(header->host, host, strlen(host));
    file.used = LEDGER_HEADER_SIZE / LEDGER_UNIT;
    header->command = add_command();
    header->label = ledger_add_text(settings.label);
}

static void make_folders(char *file_path)
{
    for (char *slash = strchr(file_path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(file_path, 0777);
        *slash = '/';
    }
}

/* The time in the name tells apart processes that share a pid, through exec or reuse. */
static bool choose_path(const char *host)
{
    struct writer name = WRITER(path);
    if (*settings.ledger_dir != '/' && settings.start_dir) {
        write_text(&name, settings.start_dir);
        write_text(&name, "/");
    }
    write_text(&name, settings.ledger_dir);
    write_text(&name, "/refaudit-");
    if (settings.run_id) {
        write_text(&name, settings.run_id);
        write_text(&name, "-");
    }
    write_text(&name, strchr(host, '/') ? "host" : host);
    write_text(&name, "-");
    write_number(&name, (uint64_t)getpid(), 10);
    write_text(&name, "-");
    write_number(&name, read_clock(CLOCK_REALTIME), 16);
    write_text(&name, LEDGER_SUFFIX);
    return name.at < name.end;
}

static int create_file(void)
{
    static char partial[sizeof path + sizeof ".partial"];
    static struct utsname system;
    const char *host = uname(&system) == 0 ? system.nodename : "";
    started_ns = read_clock(CLOCK_MONOTONIC);
    started_coarse_ns = read_clock(CLOCK_MONOTONIC_COARSE);
    if (!choose_path(host))
        return ENAMETOOLONG;

    /* The file gets its real name only once it has a header, so that no reader sees it sooner. */
    stpcpy(stpcpy(partial, path), ".partial");
    const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC | O_NOFOLLOW;
    int descriptor = open(partial, flags, 0600);
    /*
     * Under `refaudit run`, a missing folder means that the run has ended, so nobody would read a
     * new one.
     */
    if (descriptor < 0 && errno == ENOENT && !settings.run_id) {
        make_folders(partial);
        descriptor = open(partial, flags, 0600);
    }
    if (descriptor < 0)
        return errno;

    /*
     * The mapping keeps this lock until the process dies or execs. Readers take the lock to mean
     * that the process is still running.
     */
    flock(descriptor, LOCK_EX | LOCK_NB);
    fchmod(descriptor, 0600);
    struct stat status;
    int error = fstat(descriptor, &status) == 0 ? map_granules(descriptor, 1) : errno;
    close(descriptor);
    if (!error) {
        file.inode = status.st_ino;
        fill_header(host);
        error = rename(partial, path) == 0 ? 0 : errno;
    }
    if (error)
        unlink(partial);
    return error;
}

int ledger_create(void)
{
    if (ledger_number == &no_ledger) {
        size_t page = (size_t)getpagesize();
        uint32_t *number = memory_map(page);
        if (number && madvise(number, page, MADV_WIPEONFORK) == 0)
            STORE(ledger_number, number);
    }
    int error = create_file();
    if (!error)
        STORE(*ledger_number, ++ledgers_made);
    return error;
}

NOINLINE void ledger_stop(enum ledger_trouble trouble, int error_number)
{
    if (!__atomic_exchange_n(LOAD(ledger_number), 0, __ATOMIC_SEQ_CST))
        return;
    ledger_header()->trouble_errno = error_number;
    STORE(ledger_header()->trouble, trouble);
}

/*
 * Puts private mappings where the ledger was. If a signal handler made the fork, the call that it
 * interrupted goes on in the child, and writes at those addresses. If that call was being recorded
 * it also reads there, so the child then gets a private copy of the file.
 */
void ledger_leave_to_parent(void)
{
    STORE(*ledger_number, 0);
    long descriptor = recording_depth ? syscall(SYS_openat, AT_FDCWD, path, O_RDONLY) : -1;
    int flags =
        MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED_NOREPLACE | (descriptor < 0 ? MAP_ANONYMOUS : 0);
    for (uint32_t first = 0, end; first < file.granules; first = end) {
        for (end = first + 1; end < file.granules &&
                              ledger_granules[end] == ledger_granules[end - 1] + GRANULE_SIZE;)
            end++;
        syscall(SYS_mmap, ledger_granules[first], (size_t)(end - first) * GRANULE_SIZE,
                PROT_READ | PROT_WRITE, flags, descriptor, (off_t)first * GRANULE_SIZE);
    }
    if (descriptor >= 0)
        syscall(SYS_close, descriptor);
}
