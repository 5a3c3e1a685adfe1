#include "cli/top/snapshots.h"

#include "base/text.h"
#include "cli/outputs.h"
#include "cli/top/table.h"
#include "render/formats.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SNAPSHOT_ROWS = 20
};

static bool is_table(const struct output *output)
{
    return !output->format || text_equal(output->format, "text");
}

/*
 * Whether each snapshot replaces the file at this path. A pipe or a device is simply written to,
 * and so is a log that stdout or stderr is redirected to.
 */
static bool is_replaced(const char *path)
{
    struct stat status;
    return path && !text_equal(path, "-") && !text_equal(path, "/dev/stdout") &&
           !text_equal(path, "/dev/stderr") &&
           (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

/* A symbolic link stays, and the file that it leads to is replaced. */
static char *target_of(const char *path)
{
    char *real = realpath(path, NULL), *target = pool_text(real ? real : path);
    free(real);
    return target;
}

void snapshots_check(const struct options *options)
{
    for (size_t i = 0; i < options->output_count; i++) {
        const struct output *output = &options->outputs[i];
        if (!is_table(output) && !text_equal(output->format, "json") &&
            !text_equal(output->format, "prometheus"))
            fail("top writes text, json or prometheus, not %s", output->format);
        if (!is_replaced(output->path))
            continue;
        if (strstr(output->path, "%p"))
            fail("top does not fill in %%p in --output %s", output->path);
        if (access(dirname(target_of(output->path)), W_OK) != 0)
            fail("cannot replace %s, since its folder cannot be written: %s", output->path,
                 strerror(errno));
    }
}

static void render(FILE *out, const struct view *view, const struct output *output)
{
    if (is_table(output)) {
        table_print(out, view, 0, SNAPSHOT_ROWS, false);
        fputc('\n', out);
    } else {
        format_named(output->format)->render(out, &view->report, &view->options);
    }
}

static mode_t mode_for(const char *path)
{
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    return stat(path, &status) == 0 ? status.st_mode & 0777 : 0666 & ~mask;
}

/*
 * Writes a temporary file and renames it, so that a reader sees either the old file or the new one.
 * The temporary name does not end in .prom, so a Prometheus collector ignores it.
 */
static bool replace_file(const struct view *view, const struct output *output)
{
    const char *target = target_of(output->path);
    char *draft = pool_format("%s.XXXXXX", target);
    int descriptor = mkstemp(draft);
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool is_written = out && fchmod(descriptor, mode_for(target)) == 0;
    if (out) {
        render(out, view, output);
        is_written &= !ferror(out);
        is_written &= fclose(out) == 0;
    }
    if (is_written && rename(draft, target) == 0)
        return true;
    complain("cannot write %s: %s", output->path, strerror(errno));
    if (descriptor >= 0)
        unlink(draft);
    return false;
}

static bool write_output(const struct view *view, const struct output *output)
{
    if (is_replaced(output->path)) {
        /* Block signals meanwhile, so that a request to stop leaves no temporary file behind. */
        sigset_t all, before;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, &before);
        bool is_written = replace_file(view, output);
        sigprocmask(SIG_SETMASK, &before, NULL);
        return is_written;
    }
    FILE *out = output_open(output->path, stdout, &view->report);
    if (out)
        render(out, view, output);
    /* The reader of stdout may close it at any time. That ends the snapshots, but is no error. */
    return out == stdout || output_close(out, output->path);
}

bool snapshots_write(struct view *view, const struct options *options, uint64_t count)
{
    useconds_t interval = (useconds_t)(options->values.number[OPTION_INTERVAL] * 1000);
    do {
        view_sort(view);
        for (size_t i = 0; i < options->output_count || i == 0; i++)
            if (!write_output(view, &options->outputs[i]))
                return false;
    } while (fflush(stdout) == 0 && --count && view_is_running(view) && usleep(interval) == 0 &&
             view_refresh(view));
    return true;
}
