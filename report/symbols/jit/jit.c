#include "symbols/jit/jit.h"

#include "base/text.h"
#include "symbols/jit/names.h"
#include "symbols/range_index.h"

#include <ctype.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where LLVM puts jitdumps, under JITDUMPDIR. */
#define JIT_DUMP_FOLDER ".debug/jit"

/* The format is perf's: tools/perf/Documentation/jitdump-specification.txt in Linux. */
enum {
    DUMP_MAGIC = 0x4a695444,
    RECORD_CODE_LOAD = 0,
    RECORD_DEBUG_INFO = 2,
    RECORD_HEAD_SIZE = 16,
    CODE_LOAD_SIZE = 56,
    DEBUG_INFO_SIZE = 32,
    LINE_ENTRY_SIZE = 16,
    /* LLVM adds this to a line's address, for the ELF header that perf puts before a function. */
    LINE_SHIFT = 0x40,
    MAX_FILE_BYTES = 1 << 30,
};

struct jit {
    struct range_index functions; /* a range's `detail` is its debug record, or NULL */
    uint64_t longest;
    uint64_t started_unix_ns;
};

static uint64_t read_number(const char *at, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, at, size);
    return number;
}

/*
 * Returns the file's bytes and a NUL, or NULL. A file that is over an hour older than the process
 * is ignored, since it belongs to an earlier process with the same id.
 */
static char *read_whole(const char *path, const struct process *process, size_t *size)
{
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char *bytes = NULL;
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size < MAX_FILE_BYTES &&
        (uint64_t)status.st_mtime + 3600 >= process->started_unix_ms / 1000) {
        bytes = pool_allocate((size_t)status.st_size + 1, 1);
        ssize_t got = read(descriptor, bytes, (size_t)status.st_size);
        *size = got > 0 ? (size_t)got : 0;
    }
    if (descriptor >= 0)
        close(descriptor);
    return bytes;
}

static void read_dump(struct jit *jit, char *bytes, size_t size)
{
    if (size < RECORD_HEAD_SIZE || read_number(bytes, 4) != DUMP_MAGIC)
        return;
    char *lines = NULL;
    for (size_t at = read_number(bytes + 8, 4), length; at + RECORD_HEAD_SIZE <= size;
         at += length) {
        char *record = bytes + at;
        length = read_number(record + 4, 4);
        if (length < RECORD_HEAD_SIZE || length > size - at)
            return;
        if (read_number(record, 4) == RECORD_DEBUG_INFO && length >= DEBUG_INFO_SIZE)
            lines = record;
        if (read_number(record, 4) != RECORD_CODE_LOAD || length <= CODE_LOAD_SIZE)
            continue;
        uint64_t start = read_number(record + 32, 8);
        range_index_add(
            &jit->functions,
            (struct range){start, start + read_number(record + 40, 8),
                           .name = record + CODE_LOAD_SIZE,
                           .detail = lines && read_number(lines + 16, 8) == start ? lines : NULL});
    }
}

static void read_map(struct jit *jit, char *text)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
        line += strspn(line, " ");
        /* Skip the whole blocks that .NET lists, and may later fill with stubs or with methods. */
        if (!text_starts_with(line, "stub ReportStubBlock<"))
            range_index_add(&jit->functions, (struct range){start, start + size, .name = line});
    }
}

static const char *maps_folder_beside(const char *ledger)
{
    const char *name = text_base_name(ledger);
    const char *end =
        text_starts_with(name, "refaudit-") ? strchr(name + strlen("refaudit-"), '-') : NULL;
    return end ? pool_format("%.*s-" JIT_MAPS_NAME, (int)(end - ledger), ledger) : NULL;
}

struct jit *jit_open(const struct process *process)
{
    struct jit *jit = allocate(1, sizeof *jit);
    jit->started_unix_ns = process->started_unix_ms * 1000000;
    const char *folders[] = {dirname(pool_text(process->ledger)), getenv("JITDUMPDIR"),
                             getenv("HOME")};
    size_t size;
    for (size_t f = 0; f < COUNT_OF(folders) && !jit->functions.count; f++) {
        glob_t found;
        if (!folders[f] ||
            glob(pool_format("%s/" JIT_DUMP_FOLDER "/*/jit-%d.dump", folders[f], process->pid), 0,
                 NULL, &found))
            continue;
        char *bytes = read_whole(found.gl_pathv[found.gl_pathc - 1], process, &size);
        if (bytes)
            read_dump(jit, bytes, size);
        globfree(&found);
    }
    const char *map_folders[] = {maps_folder_beside(process->ledger),
                                 getenv("DOTNET_PerfMapJitDumpPath"), "/tmp"};
    for (size_t f = 0; f < COUNT_OF(map_folders) && !jit->functions.count; f++)
        if (map_folders[f])
            read_map(jit, read_whole(pool_format("%s/perf-%d.map", map_folders[f], process->pid),
                                     process, &size));
    for (size_t i = 0; i < jit->functions.count; i++) {
        const struct range *function = &jit->functions.ranges[i];
        if (function->end - function->start > jit->longest)
            jit->longest = function->end - function->start;
    }
    return jit;
}

void jit_close(struct jit *jit)
{
    if (jit)
        free(jit->functions.ranges);
    free(jit);
}

bool jit_tidy_julia_name(char *name)
{
    static const char *const prefixes[] = {"julia_", "japi1_", "japi3_"};
    char *number = name ? strrchr(name, '_') : NULL;
    for (size_t i = 0; number && i < COUNT_OF(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if (text_starts_with(name, prefixes[i]) && number > name + length &&
            isdigit((unsigned char)number[1])) {
            *number = '\0';
            memmove(name, name + length, strlen(name + length) + 1);
            return true;
        }
    }
    return false;
}

static void find_line(const char *record, struct frame *frame)
{
    const char *end = record + read_number(record + 4, 4);
    for (const char *entry = record + DEBUG_INFO_SIZE; end - entry > LINE_ENTRY_SIZE;
         entry += LINE_ENTRY_SIZE + strlen(entry + LINE_ENTRY_SIZE) + 1) {
        if (read_number(entry, 8) - LINE_SHIFT > frame->offset)
            return;
        frame->line = (uint32_t)read_number(entry + 8, 4);
        frame->file = entry + LINE_ENTRY_SIZE;
    }
}

static struct frame frame_in(const struct range *function, uint64_t address)
{
    struct frame frame = {.offset = address};
    if (jit_names_read(function->name, &frame)) {
        /*
         * Each tier of the function has another address, and there is no line to tell its calls
         * apart by. So the offset is dropped, and all tiers give the same frame.
         */
        frame.offset = 0;
        return frame;
    }
    char *name = pool_text(function->name);
    frame.function = name;
    frame.language = jit_tidy_julia_name(name) ? "julia" : "jit";
    if (function->detail)
        find_line(function->detail, &frame);
    return frame;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct frame *)left)->function, ((const struct frame *)right)->function);
}

/*
 * A runtime frees code and reuses its address, and a map does not say when. So if several functions
 * have had this address, the frame names them all.
 */
void jit_describe(struct jit *jit, struct frame *frame)
{
    LIST(struct frame) candidates = {0};
    uint64_t address = frame->offset;
    for (size_t i = range_index_count_up_to(&jit->functions, address); i-- > 0;) {
        const struct range *function = &jit->functions.ranges[i];
        if (address - function->start >= jit->longest)
            break;
        if (address < function->end)
            APPEND(candidates, frame_in(function, address));
    }
    if (!candidates.count)
        return;
    SORT(candidates, compare_names);
    *frame = candidates.items[0];
    for (size_t i = 1; i < candidates.count; i++) {
        const struct frame *other = &candidates.items[i], *previous = other - 1;
        if (text_equal(other->function, previous->function) &&
            text_equal(other->file, previous->file) && other->line == previous->line)
            continue;
        *frame = (struct frame){.function = text_joined(frame->function, " or ", other->function),
                                .language =
                                    frame->code == CODE_OTHER ? other->language : frame->language,
                                .code = frame->code == other->code ? frame->code : CODE_PLAIN,
                                .is_one_of_several = true};
    }
    frame->built_unix_ns = jit->started_unix_ns;
}
