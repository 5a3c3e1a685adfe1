#include "settings.h"

#include "base.h"
#include "elf_image.h"
#include "option_table.h"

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
static void apply_option(const char *name, const char *value)
{
    switch (option_find(name)) {
    case OPTION_LEDGER_DIR:
        if (value && *value)
            settings.ledger_dir = value;
        break;
    case OPTION_LABEL:
        settings.label = value;
        break;
    case OPTION_EXIT_CODE:
        settings.sets_exit_code = true;
        break;
    case OPTION_TRACE:
        settings.trace = true;
        break;
    case OPTION_VERIFY_STACKS:
        option_switch(value, &settings.verify_stacks);
        break;
    case OPTION_DEPTH:
        option_number(value, 1, MAX_STACK_DEPTH, &settings.depth);
        break;
    case OPTION_QUARANTINE:
        option_number(value, 0, MAX_QUARANTINE, &settings.quarantine);
        break;
    case OPTION_MAX_LEDGER:
        option_number(value, 1, MAX_LEDGER_MIB, &settings.max_ledger_mib);
        break;
    default:
        break;
    }
}

static void apply_options(char *text)
{
    for (char *name, *value; text && (name = option_next(&text, &value));)
        apply_option(name, value);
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
    const char *temporary_dir = copy_variable("TMPDIR");
    settings = (struct settings){.options = copy_variable(OPTIONS_VARIABLE),
                                 .ledger_dir = temporary_dir ? temporary_dir : "/tmp",
                                 .rank = mpi_rank(),
                                 .depth = 64,
                                 .max_ledger_mib = 4096};

    char *run = copy_variable(RUN_VARIABLE), *colon = run ? strchr(run, ':') : NULL;
    if (colon) {
        *colon = '\0';
        settings.run_id = run;
    } else if (settings.options || *settings.ledger_dir != '/' || *elf_own_path() != '/') {
        settings.start_dir = getcwd(start_dir, sizeof start_dir);
    }

    apply_options(copy_variable(OPTIONS_VARIABLE));
    if (colon) {
        settings.options = colon + 1;
        char *copy = copy_variable(RUN_VARIABLE);
        apply_options(copy ? copy + (colon - run) + 1 : NULL);
    }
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
