#include "read/resident.h"

#include "base/text.h"
#include "common/option_table.h"
#include "read/running.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_SPAN_MS = 200
};

/*
 * Opens /proc/PID/NAME. `refaudit run` calls this for as long as a service runs, so it must not
 * allocate from the pool.
 */
static FILE *open_about(int32_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

/* The first line of /proc/PID/NAME that contains the text, or NULL. The caller frees it. */
static char *line_with(int32_t pid, const char *name, const char *text)
{
    FILE *in = open_about(pid, name);
    char *line = NULL;
    size_t size = 0;
    bool is_found = false;
    while (in && !is_found && getline(&line, &size, in) > 0)
        is_found = strstr(line, text);
    if (in)
        fclose(in);
    if (is_found)
        return line;
    free(line);
    return NULL;
}

static bool has_mapped(int32_t pid, const char *name)
{
    char *line = line_with(pid, "maps", name);
    bool is_found = line;
    free(line);
    return is_found;
}

/* The NSpid line lists a process's id in each namespace, and the innermost comes last. */
static bool knows_itself_as(int32_t pid, int32_t own_pid)
{
    char *line = line_with(pid, "status", "NSpid:\t");
    bool is_so = line && strtol(strrchr(line, '\t'), NULL, 10) == own_pid;
    free(line);
    return is_so;
}

int32_t resident_find_process(const char *ledger, int32_t recorded_pid)
{
    /* A ledger that has been removed is reached through a link in /proc. */
    char target[PATH_MAX] = "";
    const char *name =
        text_base_name(readlink(ledger, target, sizeof target - 1) > 0 ? target : ledger);
    if (has_mapped(recorded_pid, name))
        return recorded_pid;
    pid_list pids = running_list();
    FOR_EACH(pid, pids)
        if (knows_itself_as(*pid, recorded_pid) && has_mapped(*pid, name))
            return *pid;
    return 0;
}

struct resident resident_read(int32_t pid)
{
    char *line = line_with(pid, "statm", " ");
    if (!line)
        return (struct resident){0};
    /* In pages: the size of the address space, what is resident, and how much of that is shared. */
    char *rest = strchr(line, ' ');
    uint64_t page = (uint64_t)getpagesize(), all = strtoull(rest, &rest, 10);
    uint64_t shared = strtoull(rest, NULL, 10);
    free(line);
    return (struct resident){all * page, all > shared ? (all - shared) * page : 0};
}

static void merge(struct ledger_host_sample *earlier, struct ledger_host_sample later)
{
    if (later.anonymous < earlier->anonymous)
        earlier->anonymous = later.anonymous;
    if (later.in_handles < earlier->in_handles)
        earlier->in_handles = later.in_handles;
}

static void halve(struct ledger_host_memory *memory)
{
    memory->count /= 2;
    for (size_t i = 0; i < memory->count; i++) {
        memory->samples[i] = memory->samples[2 * i];
        merge(&memory->samples[i], memory->samples[2 * i + 1]);
    }
    memory->span_ms = (memory->samples[memory->count - 1].ms - memory->samples[0].ms) /
                      (LEDGER_HOST_SAMPLES / 2 - 1);
}

void resident_add_sample(struct ledger_host_memory *memory, uint64_t resident_bytes,
                         struct ledger_host_sample sample)
{
    memory->resident = resident_bytes;
    if (resident_bytes > memory->peak_resident)
        memory->peak_resident = resident_bytes;
    struct ledger_host_sample *last = memory->count ? &memory->samples[memory->count - 1] : NULL;
    if (last && sample.ms < last->ms + (memory->span_ms ? memory->span_ms : FIRST_SPAN_MS)) {
        merge(last, sample);
        return;
    }
    if (memory->count == LEDGER_HOST_SAMPLES)
        halve(memory);
    memory->samples[memory->count++] = sample;
}
