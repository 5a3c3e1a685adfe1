#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/pipeline.h"
#include "launch/installation.h"
#include "launch/launch.h"
#include "launch/program_file.h"
#include "launch/unchecked.h"
#include "read/inputs.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

struct run {
    char id[16];
    char folder[PATH_MAX];
    bool is_temporary;
    const char *link_folder;
    int distress_socket;
};

static void choose_id(struct run *run)
{
    uint64_t random;
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random)
        random = hash_number((uint64_t)time(NULL), (uint64_t)getpid());
    snprintf(run->id, sizeof run->id, "%012" PRIx64, random >> 16);
}

static void make_ledger_folder(struct run *run, const char *asked)
{
    char *path =
        asked ? pool_text(asked) : pool_format("%s/refaudit-XXXXXX", inputs_temporary_folder());
    for (char *slash = asked ? strchr(path + 1, '/') : NULL; slash;
         slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    if (!asked) {
        /* Without a folder the command still runs, and any process that needs one will say so. */
        run->is_temporary = mkdtemp(path) && realpath(path, run->folder);
        if (!run->is_temporary)
            snprintf(run->folder, sizeof run->folder, "%s", inputs_temporary_folder());
        return;
    }
    struct stat status;
    if ((mkdir(path, 0777) != 0 && errno != EEXIST) || !realpath(path, run->folder)) {
        if (errno != EROFS && errno != ENOSPC && errno != EDQUOT)
            fail("--ledger-dir %s: %s", asked, strerror(errno));
        snprintf(run->folder, sizeof run->folder, "%s", asked);
    } else if (stat(run->folder, &status) != 0 || !S_ISDIR(status.st_mode)) {
        fail("--ledger-dir %s: %s", asked, strerror(ENOTDIR));
    }
}

/* A process that cannot write a ledger has no other way to say that it went unchecked. */
static void listen_for_distress(struct run *run)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, run->id, strlen(run->id));
    run->distress_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bind(run->distress_socket, (struct sockaddr *)&address,
             (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(run->id))) != 0) {
        close(run->distress_socket);
        run->distress_socket = -1;
    }
}

static void collect_distress(const struct run *run, struct report *report)
{
    struct ledger_distress distress;
    while (recv(run->distress_socket, &distress, sizeof distress, 0) == sizeof distress)
        APPEND(report->problems, pool_format("process %d was not checked: %s in %s: %s",
                                             distress.pid, ledger_trouble_text(distress.trouble),
                                             run->folder, strerror(distress.error_number)));
}

/* LD_PRELOAD has no quoting, so a path with a space or a colon needs another name. */
static const char *preloadable_recorder(struct run *run, const char *recorder)
{
    if (!strpbrk(recorder, " :"))
        return recorder;
    const char *base =
        strpbrk(inputs_temporary_folder(), " :") ? "/tmp" : inputs_temporary_folder();
    run->link_folder = mkdtemp(pool_format("%s/refaudit-link-XXXXXX", base));
    const char *link = run->link_folder ? pool_format("%s/librefaudit.so", run->link_folder) : NULL;
    if (!link || symlink(recorder, link) != 0)
        fail("cannot preload %s, whose path has a space or colon: %s", recorder, strerror(errno));
    return link;
}

static void prepend_variable(const char *name, const char *value)
{
    const char *old = getenv(name);
    setenv(name, old && *old ? pool_format("%s:%s", value, old) : value, true);
}

static void set_environment(const struct run *run, struct options options, const char *recorder)
{
    options.values.text[OPTION_LEDGER_DIR] = run->folder;
    setenv(RUN_VARIABLE, pool_format("%s:%s", run->id, options_for_recorder(&options)), true);
    /* Julia then says where its generated code lies. */
    if (!getenv("ENABLE_JITPROFILING") && access(run->folder, W_OK) == 0) {
        setenv("ENABLE_JITPROFILING", "1", true);
        setenv("JITDUMPDIR", run->folder, true);
    }
    prepend_variable("LD_PRELOAD", recorder);
    prepend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

static void explain_silence(struct report *report, const char *command)
{
    const char *obstacle = program_obstacle(program_find(command, "."));
    if (obstacle)
        report_note(report, pool_format("%s %s", command, obstacle));
    else if (!report->calls && !report->problems.count && !report->notes.count)
        report_note(report, "likely causes: it found no device or did no GPU work; or a wrapper or "
                            "container dropped LD_PRELOAD");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_folders(const struct run *run, bool keeps_ledgers)
{
    if (run->link_folder)
        nftw(run->link_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    if (run->is_temporary && !keeps_ledgers)
        nftw(run->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static text_list output_paths(const struct options *options)
{
    text_list paths = {0};
    for (size_t i = 0; i < options->output_count; i++)
        if (options->outputs[i].path)
            APPEND(paths, options->outputs[i].path);
    if (options->values.text[OPTION_TRACE])
        APPEND(paths, options->values.text[OPTION_TRACE]);
    if (options->values.text[OPTION_GEN_SUPPRESSIONS])
        APPEND(paths, "-");
    FOR_EACH(path, paths)
        *path = text_equal(*path, "-") ? "/proc/self/fd/1" : *path;
    return paths;
}

int command_run(struct options *options)
{
    if (!*options->operands)
        fail("run needs a command: refaudit run [OPTIONS] -- COMMAND...");
    pipeline_prepare(options);
    const char *recorder = installation_recorder();
    launch_hold_signals();

    struct run run = {0};
    choose_id(&run);
    make_ledger_folder(&run, options->values.text[OPTION_LEDGER_DIR]);
    listen_for_distress(&run);
    set_environment(&run, *options, preloadable_recorder(&run, recorder));

    bool started;
    int status = launch_command(options->operands, output_paths(options), &started);
    text_list ledgers = {0};
    if (!started) {
        remove_folders(&run, false);
        return status;
    }

    static char whole_report[1 << 16];
    setvbuf(stderr, whole_report, _IOFBF, sizeof whole_report);
    struct report report = {0};
    const char *prefix = pool_format("refaudit-%s-", run.id);
    inputs_add_files(&ledgers, run.folder, prefix, LEDGER_SUFFIX);
    remove_folders(&run, true);
    if (ledgers.count)
        launch_allow_interruption(
            pool_format("; the ledgers are kept: refaudit report %s", run.folder));
    pipeline_read(&report, options, ledgers);
    unchecked_note_commands(&report, options, run.folder, prefix);
    unchecked_note_survivors(&report, run.id);
    collect_distress(&run, &report);
    if (run.is_temporary && access(run.folder, F_OK) != 0)
        APPEND(report.problems, pool_format("%s was removed during the run", run.folder));
    explain_silence(&report, *options->operands);
    bool keeps_ledgers = run.is_temporary && (report.has_unreadable_ledger ||
                                              report_count_ends(&report, END_EXIT) < ledgers.count);
    if (keeps_ledgers)
        report_note(&report, pool_format("the ledgers are kept: refaudit report %s", run.folder));

    int verdict_status = pipeline_finish(&report, options, stderr);
    if (outputs_lost(&report) && ledgers.count) {
        complain("the ledgers are kept in %s", run.folder);
        keeps_ledgers = true;
    }
    remove_folders(&run, keeps_ledgers);
    return status ? status : verdict_status;
}
