#include "read/inputs.h"

#include "base/text.h"
#include "common/option_table.h"
#include "read/ledger_file.h"
#include "read/running.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAP_FILES "/map_files/"

const char *inputs_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int inputs_add_files(text_list *paths, const char *folder, const char *prefix, const char *suffix)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        return errno;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (text_starts_with(name, prefix) && text_ends_with(name, suffix))
            APPEND(*paths, pool_format("%s/%s", folder, name));
        free(entries[i]);
    }
    free(entries);
    return 0;
}

/* Returns 0 for init, and for a process that is gone. */
static uint64_t parent_of(uint64_t pid)
{
    return (uint64_t)running_read((int32_t)pid).parent;
}

/*
 * If `refaudit run` started the process, it keeps the deleted ledger open. Returns a path through
 * that descriptor, or NULL.
 */
static const char *opened_by_ancestor(uint64_t pid, const char *removed)
{
    while ((pid = parent_of(pid))) {
        text_list descriptors = {0};
        inputs_add_files(&descriptors, pool_format("/proc/%d/fd", (int)pid), "", "");
        FOR_EACH(link, descriptors) {
            char target[PATH_MAX] = "";
            if (readlink(*link, target, sizeof target - 1) > 0 &&
                text_equal(text_base_name(target), text_base_name(removed)))
                return *link;
        }
    }
    return NULL;
}

/*
 * `line` is the deleted ledger's line in /proc/PID/maps. The path in map_files is a last resort,
 * since opening it takes a privilege.
 */
static const char *reach_removed_ledger(uint64_t pid, const char *line)
{
    const char *opened = opened_by_ancestor(pid, line);
    char *rest;
    unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
    return opened ? opened : pool_format("/proc/%d" MAP_FILES "%lx-%lx", (int)pid, start, end);
}

const char *inputs_explain(const char *ledger, const char *mistake)
{
    if (!text_starts_with(ledger, "/proc/") || !strstr(ledger, MAP_FILES) ||
        access(ledger, R_OK) == 0)
        return pool_format("%s: %s", ledger, mistake);
    return pool_format("the ledger of process %ld was removed while it ran, and only root can "
                       "still read it (%s: %s); give --ledger-dir a folder that nothing cleans",
                       strtol(ledger + strlen("/proc/"), NULL, 10), ledger, mistake);
}

static bool add_mapped_ledger(text_list *ledgers, uint64_t pid, bool is_named)
{
    FILE *maps = fopen(pool_format("/proc/%d/maps", (int)pid), "re");
    if (!maps && errno != ENOENT && is_named)
        fail("cannot inspect process %d: %s", (int)pid, strerror(errno));
    char *line = NULL;
    size_t size = 0, before = ledgers->count;
    while (maps && ledgers->count == before && getline(&line, &size, maps) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (text_ends_with(line, LEDGER_SUFFIX " (deleted)") && strstr(line, "/refaudit-"))
            APPEND(*ledgers, reach_removed_ledger(pid, line));
        /* The process may be in a container, so a missing path is sought under its root. */
        if (text_ends_with(line, LEDGER_SUFFIX) && strstr(line, "/refaudit-")) {
            const char *path = strchr(line, '/');
            struct stat status;
            APPEND(*ledgers, stat(path, &status) == 0
                                 ? pool_text(path)
                                 : pool_format("/proc/%d/root%s", (int)pid, path));
        }
    }
    free(line);
    if (maps)
        fclose(maps);
    return ledgers->count > before;
}

bool inputs_add_descendants(text_list *ledgers, const char *ancestor)
{
    size_t before = ledgers->count;
    uint64_t wanted = strtoul(ancestor, NULL, 10);
    pid_list pids = running_list();
    FOR_EACH(pid, pids) {
        uint64_t above = (uint64_t)*pid;
        while (above && above != wanted)
            above = parent_of(above);
        if (above)
            add_mapped_ledger(ledgers, (uint64_t)*pid, false);
    }
    return ledgers->count > before;
}

/* A process that has died left its ledger in the temporary folder, or in a run's folder there. */
static bool add_left_ledgers(text_list *ledgers, uint64_t pid)
{
    static const char *const patterns[] = {"%s/refaudit-*-%d-*" LEDGER_SUFFIX,
                                           "%s/refaudit-*/refaudit-*-%d-*" LEDGER_SUFFIX};
    size_t before = ledgers->count;
    for (size_t p = 0; p < COUNT_OF(patterns); p++) {
        glob_t found;
        if (glob(pool_format(patterns[p], inputs_temporary_folder(), (int)pid), 0, NULL, &found))
            continue;
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (ledger_file_pid(found.gl_pathv[i]) == (int32_t)pid)
                APPEND(*ledgers, pool_text(found.gl_pathv[i]));
        globfree(&found);
    }
    return ledgers->count > before;
}

void inputs_add(text_list *ledgers, const char *operand)
{
    struct stat status;
    uint64_t pid;
    if (stat(operand, &status) == 0) {
        int error =
            S_ISDIR(status.st_mode) ? inputs_add_files(ledgers, operand, "", LEDGER_SUFFIX) : 0;
        if (error)
            fail("%s: %s", operand, strerror(error));
        if (!S_ISDIR(status.st_mode))
            APPEND(*ledgers, operand);
    } else if (!option_number(operand, 1, INT32_MAX, &pid)) {
        fail("%s: %s", operand, strerror(errno));
    } else if (!add_mapped_ledger(ledgers, pid, true) &&
               !inputs_add_descendants(ledgers, operand) && !add_left_ledgers(ledgers, pid)) {
        fail("process %s has no ledger: it is gone, is not preloaded, or has made no GPU call yet",
             operand);
    }
}
