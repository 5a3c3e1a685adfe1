#include "read/ledger_file.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A running process may change its ledger in mid-read, so a read that fails is tried again. */
enum {
    MOST_WAITS_FOR_HELPER = 200,
    WAIT_FOR_HELPER_US = 5000,
    READS_OF_RUNNING = 8
};

static size_t needed_size(const struct ledger_head *head)
{
    const void *record = head;
    switch (head->kind) {
    case LEDGER_TEXT:
        return sizeof(struct ledger_text) + (size_t)((const struct ledger_text *)record)->length +
               1;
    case LEDGER_STACK:
        return sizeof(struct ledger_stack) +
               ((const struct ledger_stack *)record)->depth * sizeof(uint64_t);
    case LEDGER_PATTERN:
        return sizeof(struct ledger_pattern) +
               ((const struct ledger_pattern *)record)->step_count * sizeof(struct ledger_step);
    case LEDGER_POINTERS:
        return sizeof(struct ledger_pointers) + head->tag * sizeof(uint64_t);
    case LEDGER_PIECE:
        /* A damaged size must not wrap round. */
        return sizeof(struct ledger_piece) + (((const struct ledger_piece *)record)->size >> 32
                                                  ? UINT32_MAX
                                                  : ((const struct ledger_piece *)record)->size);
    case LEDGER_GAUGE:
        return sizeof(struct ledger_gauge);
    case LEDGER_BYTES:
        return sizeof(struct ledger_bytes);
    case LEDGER_REFUSAL:
        /* holding_count lies beyond the first unit, so read it only if the record is that long. */
        return sizeof(struct ledger_refusal) +
               (head->units * (size_t)LEDGER_UNIT < sizeof(struct ledger_refusal)
                    ? 0
                    : ((const struct ledger_refusal *)record)->holding_count *
                          sizeof(struct ledger_holding));
    case LEDGER_MODULE:
        return sizeof(struct ledger_module);
    case LEDGER_THREAD:
        return sizeof(struct ledger_thread);
    case LEDGER_CELL:
        return sizeof(struct ledger_cell);
    case LEDGER_HANDLE:
        return sizeof(struct ledger_handle);
    case LEDGER_MISUSE:
        return sizeof(struct ledger_misuse);
    default:
        return LEDGER_UNIT;
    }
}

static bool is_listed(const struct ledger_head *head)
{
    const struct ledger_handle *handle = (const void *)head;
    if (head->kind == LEDGER_HANDLE)
        return handle->count || handle->children;
    return head->kind > LEDGER_TEXT && head->kind < LEDGER_KINDS && head->kind != LEDGER_ENTRY;
}

static const char *check_header(const struct ledger_header *header, size_t size)
{
    if (size < sizeof header->magic ||
        memcmp(header->magic, LEDGER_MAGIC, sizeof header->magic) != 0)
        return size ? "not a refaudit ledger" : "not a refaudit ledger: it is empty";
    if (size < sizeof *header)
        return "the ledger is truncated within its header";
    if (header->version > LEDGER_VERSION)
        return pool_format("the ledger has format version %u, and this refaudit reads up to %d; "
                           "use a newer one",
                           header->version, LEDGER_VERSION);
    if (!header->version || header->size < LEDGER_HEADER_SIZE || header->size > LEDGER_MAX_SIZE)
        return "the ledger is corrupt: its header is impossible";
    if (header->size > size)
        return pool_format("the ledger is truncated: %s of %s bytes", text_number(size),
                           text_number(header->size));
    return NULL;
}

const char *ledger_file_index(struct ledger_file *file, size_t size)
{
    file->header = (const struct ledger_header *)file->bytes;
    const char *mistake = check_header(file->header, size);
    if (mistake)
        return mistake;
    file->units = (ledger_ref)(file->header->size / LEDGER_UNIT);
    file->kinds = allocate(file->units, 1);
    for (ledger_ref ref = LEDGER_HEADER_SIZE / LEDGER_UNIT; ref < file->units;) {
        struct ledger_head *head = (struct ledger_head *)(file->bytes + (size_t)ref * LEDGER_UNIT);
        if (head->kind == LEDGER_UNUSED && !head->units) {
            ref++;
            continue;
        }
        if (head->kind == LEDGER_UNUSED || head->units > file->units - ref ||
            (size_t)head->units * LEDGER_UNIT < needed_size(head))
            return pool_format("the ledger is corrupt: a bad record at byte %zu",
                               (size_t)ref * LEDGER_UNIT);
        file->kinds[ref] = head->kind;
        if (head->kind == LEDGER_TEXT)
            ((struct ledger_text *)head)->bytes[((struct ledger_text *)head)->length] = '\0';
        if (is_listed(head))
            APPEND(file->records[head->kind], ref);
        ref += head->units;
    }
    if (!ledger_get(file, file->header->command, LEDGER_TEXT))
        return "the ledger is corrupt: its first record is missing";
    return NULL;
}

static ssize_t read_fully(int descriptor, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(descriptor, (char *)buffer + done, size - done, (off_t)done);
        if (got < 0 && errno != EINTR)
            return -1;
        if (got == 0)
            break;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

/* The file is copied, not mapped: another process could shrink it, or change it once checked. */
static const char *read_once(struct ledger_file *file, int descriptor)
{
    struct ledger_header header = {0};
    struct stat status;
    ssize_t got = read_fully(descriptor, &header, sizeof header);
    if (got < 0 || fstat(descriptor, &status) != 0)
        return strerror(errno);
    const char *mistake = check_header(&header, (size_t)status.st_size);
    if (mistake)
        return mistake;
    file->bytes = malloc(header.size);
    got = file->bytes ? read_fully(descriptor, file->bytes, header.size) : -1;
    if (got < 0)
        return strerror(errno);
    if (file->is_locked)
        ((struct ledger_header *)file->bytes)->size = header.size;
    return ledger_file_index(file, (size_t)got);
}

static int open_regular(const char *path)
{
    /* Opening a FIFO would otherwise wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)))
        return descriptor;
    close(descriptor);
    errno = 0;
    return -1;
}

/*
 * Whether the ledger's process still holds its lock. If that process was killed during a search for
 * holders, its helper process keeps the lock until it has died too, so this waits for that.
 */
static bool is_in_use(int descriptor)
{
    for (int waits = 0; flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         waits++) {
        uint32_t has_helper = 0;
        if (pread(descriptor, &has_helper, sizeof has_helper,
                  offsetof(struct ledger_header, pauses.has_helper)) <= 0 ||
            !has_helper || waits == MOST_WAITS_FOR_HELPER)
            return true;
        usleep(WAIT_FOR_HELPER_US);
    }
    return false;
}

const char *ledger_file_read(struct ledger_file *file, const char *path)
{
    *file = (struct ledger_file){.path = path};
    int descriptor = open_regular(path);
    if (descriptor < 0)
        return errno ? strerror(errno) : "not a refaudit ledger: it is not a regular file";
    bool is_locked = is_in_use(descriptor);
    const char *mistake = NULL;
    for (int i = 0; i == 0 || (mistake && is_locked && i < READS_OF_RUNNING); i++) {
        ledger_file_free(file);
        memset(file->records, 0, sizeof file->records);
        file->is_locked = is_locked;
        mistake = read_once(file, descriptor);
    }
    close(descriptor);
    return mistake;
}

void ledger_file_free(struct ledger_file *file)
{
    free(file->bytes);
    free(file->kinds);
    file->bytes = NULL;
    file->kinds = NULL;
}

int32_t ledger_file_pid(const char *path)
{
    struct ledger_header header;
    int descriptor = open_regular(path);
    bool is_read =
        descriptor >= 0 && read_fully(descriptor, &header, sizeof header) == sizeof header;
    if (descriptor >= 0)
        close(descriptor);
    return is_read && memcmp(header.magic, LEDGER_MAGIC, sizeof header.magic) == 0 ? header.pid
                                                                                   : -1;
}

static void write_in_header(const char *path, int32_t pid, const void *value, size_t size,
                            off_t offset)
{
    int descriptor = ledger_file_pid(path) == pid ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    if (pwrite(descriptor, value, size, offset) < 0)
        complain("cannot write to %s: %s", path, strerror(errno));
    close(descriptor);
}

void ledger_file_note_killing(const char *path, const struct ledger_killing *killing)
{
    write_in_header(path, killing->pid, killing, sizeof *killing,
                    offsetof(struct ledger_header, killing));
}

void ledger_file_note_status(const char *path, int32_t pid, int32_t status)
{
    write_in_header(path, pid, &(uint32_t){(uint32_t)status + 1}, sizeof(uint32_t),
                    offsetof(struct ledger_header, seen_status));
}

const char *ledger_text(const struct ledger_file *file, ledger_ref ref)
{
    const struct ledger_text *text = ledger_get(file, ref, LEDGER_TEXT);
    return text ? text->bytes : NULL;
}

const struct ledger_entry *ledger_take_entry(struct ledger_file *file, ledger_ref ref)
{
    const struct ledger_entry *entry = ledger_get(file, ref, LEDGER_ENTRY);
    if (entry)
        file->kinds[ref] = LEDGER_FREE;
    return entry;
}
