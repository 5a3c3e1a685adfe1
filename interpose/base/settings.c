#include "base/settings.h"

#include "base/base.h"
#include "common/option_table.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct settings settings;

/* Programs that set their title write over the original environment, so values are copied. */
static char *copy_variable(const char *name)
{
    static char space[4 * PATH_MAX];
    static size_t used;
    const char *value = secure_getenv(name);
    if (!value || !*value)
        return NULL;
    size_t size = strlen(value) + 1;
    char *copy = size <= sizeof space - used ? space + used : memory_map(size);
    if (copy == space + used)
        used += size;
    return copy ? memcpy(copy, value, size) : NULL;
}

/* A bad value keeps the default here. The reporter reads the same text, and names the mistake. */
static void read_options(struct option_values *values, char *text)
{
    for (char *name, *value; text && (name = option_next(&text, &value));) {
        enum option_id id = option_find(name);
        /* This is set even if the value is bad, since a mistake must not make the gate pass. */
        settings.sets_exit_code |= id == OPTION_EXIT_CODE;
        if (id != OPTION_COUNT)
            option_set(values, id, value);
    }
}

static int32_t mpi_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                            "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};
    uint64_t rank;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (option_number(getenv(variables[i]), 0, INT32_MAX, &rank))
            return (int32_t)rank;
    return -1;
}

static void capture(void)
{
    static char start_dir[PATH_MAX];
    static struct option_values values;
    option_set_defaults(&values);
    read_options(&values, copy_variable(OPTIONS_VARIABLE));
    settings.options = copy_variable(OPTIONS_VARIABLE);

    char *run = copy_variable(RUN_VARIABLE), *colon = run ? strchr(run, ':') : NULL;
    if (colon) {
        char *copy = copy_variable(RUN_VARIABLE);
        read_options(&values, copy ? copy + (colon - run) + 1 : NULL);
        *colon = '\0';
        settings.run_id = run;
        settings.options = colon + 1;
    } else {
        settings.start_dir = getcwd(start_dir, sizeof start_dir);
    }

    const char *folder = values.text[OPTION_LEDGER_DIR];
    folder = folder ? folder : copy_variable("TMPDIR");
    settings.ledger_dir = folder ? folder : "/tmp";
    settings.label = values.text[OPTION_LABEL];
    settings.has_budget = values.text[OPTION_MAX_LIVE];
    settings.trace = values.text[OPTION_TRACE];
    settings.follow = values.text[OPTION_FOLLOW];
    settings.logs_operations = settings.trace || settings.follow;
    settings.verify_stacks = values.text[OPTION_VERIFY_STACKS];
    const char *unwinder = values.text[OPTION_UNWINDER];
    settings.always_libunwind = unwinder && compare_text(unwinder, "libunwind") == 0;
    settings.rank = mpi_rank();
    settings.depth = values.number[OPTION_DEPTH];
    settings.quarantine = values.number[OPTION_QUARANTINE];
    settings.fail_at = values.text[OPTION_FAIL_AT];
    settings.changes_calls = settings.fail_at || settings.quarantine;
    settings.scan_seconds = values.number[OPTION_SCAN_SECONDS];
    settings.max_ledger_mib = values.number[OPTION_MAX_LEDGER];
}

void settings_capture(void)
{
    static uint8_t lock;
    static bool captured;
    if (LOAD(captured))
        return;
    lock_take(&lock);
    if (!captured)
        capture();
    STORE(captured, true);
    lock_drop(&lock);
}
