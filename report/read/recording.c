#include "read/recording.h"

#include "base/clock.h"
#include "read/resident.h"

#include <string.h>

static void read_command(struct process *process, const struct ledger_file *file)
{
    const struct ledger_text *text = ledger_get(file, file->header->command, LEDGER_TEXT);
    for (size_t at = 0; text && at < text->length; at += strlen(text->bytes + at) + 1)
        APPEND(process->command, pool_text(text->bytes + at));
}

static void read_resident_memory(struct process *process, const struct ledger_file *file)
{
    const struct ledger_host_memory *kept = (const void *)(file->bytes + LEDGER_HOST_OFFSET);
    if (kept->count && kept->count <= LEDGER_HOST_SAMPLES) {
        process->host_memory = memcpy(pool_allocate(1, sizeof *kept), kept, sizeof *kept);
        process->resident_bytes = kept->resident;
        process->peak_resident_bytes = kept->peak_resident;
    }
    if (process->end != END_RUNNING)
        return;
    process->visible_pid = resident_find_process(file->path, process->pid);
    uint64_t now = resident_read(process->visible_pid).bytes;
    if (now)
        process->resident_bytes = now;
    if (now > process->peak_resident_bytes)
        process->peak_resident_bytes = now;
}

/* Go runs no exit handlers, so only the status that the parent saw can show a normal end. */
static void read_go_ending(struct process *process, const struct ledger_header *header)
{
    enum {
        STATUS_OF_PANIC = 2
    };
    process->is_go = (header->ending_flags & ENDS_WITHOUT_LIBC) && !header->exited;
    if (!process->is_go || process->end != END_ABNORMAL || !header->seen_status)
        return;
    process->exit_status = (int32_t)(header->seen_status - 1);
    if (process->exit_status != STATUS_OF_PANIC)
        process->end = END_EXIT;
}

static struct process *read_process(const struct ledger_file *file)
{
    const struct ledger_header *header = file->header;
    /* The lock can outlast the process, when something else still has its mapping. */
    bool has_been_reaped = header->killing.signal;
    struct process *process = pool_allocate(1, sizeof *process);
    *process = (struct process){
        .pid = header->pid,
        .rank = header->rank,
        .host = pool_format("%.*s", (int)sizeof header->host, header->host),
        .label = pool_text(ledger_text(file, header->label)),
        .ledger = file->path,
        .end = header->exited                        ? END_EXIT
               : file->is_locked && !has_been_reaped ? END_RUNNING
                                                     : END_ABNORMAL,
        .is_incomplete = header->trouble != TROUBLE_NONE,
        .signal = header->exited ? 0 : header->killing.signal,
        .left_at_once = (header->ending_flags & LEFT_AT_ONCE) && !header->exited,
        .exit_status = header->exit_status,
        .ledger_version = header->version,
        .started_unix_ms = header->started_unix_ms,
        .duration_ms = header->exited_ms,
        .live_bytes = header->memory.held,
        .peak_bytes = header->memory.peak,
    };
    read_go_ending(process, header);
    uint64_t now_ms = clock_ms(CLOCK_REALTIME);
    if (process->end == END_RUNNING && now_ms > process->started_unix_ms)
        process->duration_ms = now_ms - process->started_unix_ms;
    if (process->signal && header->killing.unix_ms > process->started_unix_ms)
        process->duration_ms = header->killing.unix_ms - process->started_unix_ms;
    read_command(process, file);
    read_resident_memory(process, file);
    FOR_EACH(ref, file->records[LEDGER_THREAD])
        process->calls +=
            ((const struct ledger_thread *)ledger_get(file, *ref, LEDGER_THREAD))->calls;
    return process;
}

static void read_types(struct recording *recording)
{
    const struct ledger_file *file = recording->file;
    FOR_EACH(ref, file->records[LEDGER_TYPE]) {
        const struct ledger_type *type = ledger_get(file, *ref, LEDGER_TYPE);
        const char *name = ledger_text(file, type->name), *api = ledger_text(file, type->api);
        const char *released_by = ledger_text(file, type->released_by);
        if (name && api && released_by && !recording->types[type->head.tag].name)
            recording->types[type->head.tag] = (struct handle_type){
                pool_text(name), pool_text(api), pool_text(released_by), type->flags};
    }
}

static void read_modules(struct recording *recording)
{
    const struct ledger_file *file = recording->file;
    recording->module_count = file->records[LEDGER_MODULE].count + 1;
    recording->modules = pool_allocate(recording->module_count, sizeof *recording->modules);
    FOR_EACH(ref, file->records[LEDGER_MODULE]) {
        const struct ledger_module *module = ledger_get(file, *ref, LEDGER_MODULE);
        const char *path = ledger_text(file, module->path);
        if (path && module->number && module->number < recording->module_count)
            recording->modules[module->number] = module;
    }
}

static void note_activity(struct process *process, uint32_t ms)
{
    if (ms > process->duration_ms)
        process->duration_ms = ms;
}

static void read_gauges(struct recording *recording)
{
    const struct ledger_file *file = recording->file;
    FOR_EACH(ref, file->records[LEDGER_GAUGE]) {
        const struct ledger_gauge *gauge = ledger_get(file, *ref, LEDGER_GAUGE);
        const struct handle_type *type = recording_type(recording, gauge->head.tag);
        if (!type || gauge->sample_count > LEDGER_SAMPLES) {
            recording->unreadable++;
            continue;
        }
        struct tally *tally = pool_allocate(1, sizeof *tally);
        *tally = (struct tally){.gauge = gauge, .type = type};
        if ((size_t)gauge->head.units * LEDGER_UNIT >= sizeof *tally->more) {
            tally->more = (const struct ledger_long_gauge *)gauge;
            tally->bytes = ledger_get(file, gauge->bytes, LEDGER_BYTES);
        }
        *map_slot(&recording->tally_by_gauge, *ref, 0) = tally;
        APPEND(recording->tallies, tally);
        note_activity(recording->process, gauge->peak_ms);
        if (gauge->sample_count)
            note_activity(recording->process, gauge->samples[gauge->sample_count - 1].ms);
    }
    FOR_EACH(ref, file->records[LEDGER_CELL]) {
        const struct ledger_cell *cell = ledger_get(file, *ref, LEDGER_CELL);
        struct tally *tally = recording_tally(recording, cell->gauge);
        if (!tally)
            continue;
        tally->created += cell->created;
        tally->ended += cell->ended;
        if (tally->gauge->stack) {
            tally->ended_at_exit += cell->site.ended_at_exit;
            if (tally->type->flags & TYPE_IS_SIZED)
                tally->bytes_at_exit += cell->site.bytes_at_exit;
            else
                tally->ended_complete += cell->site.ended_complete;
        } else {
            tally->retained += cell->type.retained;
            tally->released += cell->type.released;
        }
    }
}

/*
 * Takes the counts from when exit began, if it did. What exit handlers and finalisers do is no part
 * of the program's work.
 */
static void read_last_activity(struct recording *recording)
{
    struct ledger_activity *last = &recording->last_activity;
    *last = recording->file->header->at_exit;
    if (last->calls)
        return;
    *last = (struct ledger_activity){.calls = recording->process->calls,
                                     .ms = (uint32_t)recording->process->duration_ms};
    FOR_EACH(tally, recording->tallies) {
        last->created += (*tally)->gauge->stack ? 0 : (*tally)->created;
        last->live += (*tally)->gauge->stack ? (uint32_t)((*tally)->created - (*tally)->ended) : 0;
    }
}

void recording_open(struct recording *recording, struct report *report, struct ledger_file *file)
{
    *recording = (struct recording){.file = file, .report = report, .process = read_process(file)};
    read_types(recording);
    read_modules(recording);
    read_gauges(recording);
    read_last_activity(recording);
}

const struct handle_type *recording_type(const struct recording *recording, uint8_t tag)
{
    return recording->types[tag].name ? &recording->types[tag] : NULL;
}

struct tally *recording_tally(struct recording *recording, ledger_ref gauge)
{
    if (!ledger_get(recording->file, gauge, LEDGER_GAUGE))
        return NULL;
    return *map_slot(&recording->tally_by_gauge, gauge, 0);
}

static struct sample sample_at(const struct tally *tally, size_t i)
{
    struct ledger_sample taken = tally->gauge->samples[i];
    struct ledger_range range =
        tally->more ? tally->more->ranges[i] : (struct ledger_range){taken.live, taken.live};
    return (struct sample){taken.ms, taken.live, range.low, range.high,
                           tally->bytes ? tally->bytes->samples[i]
                                        : (struct ledger_byte_sample){0}};
}

static struct sample peak_sample(const struct tally *tally)
{
    uint32_t peak = tally->gauge->peak;
    uint64_t bytes = tally->bytes ? tally->bytes->most.bytes : 0;
    return (struct sample){tally->gauge->peak_ms, peak, peak, peak, {bytes, bytes, bytes}};
}

static struct sample last_sample(const struct recording *recording, const struct tally *tally)
{
    uint32_t live = (uint32_t)tally->live;
    struct sample last = {(uint32_t)recording->process->duration_ms, live, live, live, {0}};
    if (tally->more) {
        last.low = tally->more->interval.low < live ? tally->more->interval.low : live;
        last.high = tally->more->interval.high > live ? tally->more->interval.high : live;
    }
    if (tally->bytes)
        last.bytes = (struct ledger_byte_sample){tally->bytes->live, tally->bytes->interval.low,
                                                 tally->bytes->interval.high};
    return last;
}

const struct series *recording_series(struct recording *recording, struct tally *tally)
{
    if (tally->series)
        return tally->series;
    const struct ledger_gauge *gauge = tally->gauge;
    struct series *series = pool_allocate(1, sizeof *series);
    *series = (struct series){
        .process = recording->process, .peak = gauge->peak, .has_bytes = tally->bytes};

    /* The samples may have missed the peak, so it is put in where it belongs. */
    bool has_peak = false;
    for (size_t i = 0; i < gauge->sample_count; i++) {
        struct sample sample = sample_at(tally, i);
        bool is_falling = i > 0 && sample.live < gauge->samples[i - 1].live;
        if (!has_peak && sample.live < gauge->peak &&
            (sample.ms > gauge->peak_ms || (sample.ms == gauge->peak_ms && is_falling))) {
            series->samples[series->count++] = peak_sample(tally);
            has_peak = true;
        }
        has_peak |= sample.live >= gauge->peak;
        if (series->count && sample.ms < series->samples[series->count - 1].ms)
            sample.ms = series->samples[series->count - 1].ms;
        series->samples[series->count++] = sample;
    }
    if (!has_peak)
        series->samples[series->count++] = peak_sample(tally);
    series->samples[series->count++] = last_sample(recording, tally);
    return tally->series = series;
}
