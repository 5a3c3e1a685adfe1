/* Chooses the command from the first argument, and prints --help. */
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/option_help.h"
#include "launch/descriptors.h"
#include "render/formats.h"

#include <string.h>

static const struct command {
    const char *name;
    unsigned id;
    int (*run)(struct options *options);
    const char *operands;
    const char *help;
    const char *formats; /* NULL if it can write all of them */
} commands[] = {
    {"run", FOR_RUN, command_run, "-- COMMAND...", "run a command with its children, and report",
     NULL},
    {"report", FOR_REPORT, command_report, "LEDGER|DIR|PID...",
     "report on a crashed, ended or running process", NULL},
    {"top", FOR_TOP, command_top, "PID|DIR", "watch which lines hold handles, as the program runs",
     "text, json, prometheus"},
    {"diff", FOR_DIFF, command_diff, "OLD NEW", "compare two ledgers, folders or JSON reports",
     "text, json"},
    {"inject", FOR_INJECT, command_inject, "-- COMMAND...",
     "make each GPU call fail in turn, and report what leaks", NULL},
};

static int print_help(const struct command *only)
{
    puts("refaudit finds leaked and misused GPU handles, and names the line to fix.\n\nusage:");
    for (const struct command *command = commands; command < commands + COUNT_OF(commands);
         command++)
        if (!only || only == command)
            printf("  refaudit %-36s %s\n",
                   pool_format("%s [OPTIONS] %s", command->name, command->operands), command->help);
    option_help_print(stdout, only ? only->id : ~0U);
    printf("\nAbout refaudit:\n  --help, --version\n\nformats: %s\n\n",
           only && only->formats ? only->formats : format_names());
    if (!only)
        puts("refaudit COMMAND --help lists only the options of that command.");
    puts(
        "LD_PRELOAD=librefaudit.so COMMAND works too, with " OPTIONS_VARIABLE "='name=value ...'.\n"
        "The exit status is your command's, if that failed. Otherwise it is 23 if a finding fails\n"
        "the run, 125 if refaudit could not check everything, and 0 if all is well.");
    return 0;
}

static bool asks_for_help(const char *argument)
{
    return text_equal(argument, "--help") || text_equal(argument, "-h");
}

static int run_command(const struct command *command, char **arguments)
{
    if (asks_for_help(*arguments))
        return print_help(command);
    static struct options options;
    options = options_defaults(command->id);
    if (command->id & FOR_LAUNCH)
        options_read_text(&options, getenv(OPTIONS_VARIABLE));
    options_read_arguments(&options, arguments);
    return command->run(&options);
}

/* CTest starts its memory checker with valgrind's options. This turns them into `refaudit run`. */
static int run_for_ctest(char **arguments, size_t count)
{
    static const char *const valgrind_only[] = {
        "-q", "--tool=", "--leak-check=", "--show-reachable=", "--num-callers="};
    char **translated = pool_allocate(count + 4, sizeof *translated), **next = translated;
    *next++ = "--format=memcheck";
    *next++ = pool_format("--output=%s", strchr(*arguments++, '=') + 1);
    *next++ = "--format=text";
    for (size_t i = 0; i < COUNT_OF(valgrind_only); i++)
        arguments += text_starts_with(*arguments, valgrind_only[i]);
    while (*arguments)
        *next++ = *arguments++;
    return run_command(&commands[0], translated);
}

int main(int count, char **arguments)
{
    descriptors_reserve();
    if (count < 2)
        fail("missing command; see refaudit --help");
    const char *name = arguments[1];
    if (asks_for_help(name) || text_equal(name, "help"))
        return print_help(NULL);
    if (text_equal(name, "--version")) {
        puts("refaudit " REFAUDIT_VERSION);
        return 0;
    }
    if (text_starts_with(name, "--log-file="))
        return run_for_ctest(arguments + 1, (size_t)count);
    if (text_equal(name, "exit-report") && count == 6)
        return command_exit_report(arguments + 2);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(name, commands[i].name))
            return run_command(&commands[i], arguments + 2);
    fail("unknown %s '%s'; see refaudit --help", *name == '-' ? "option" : "command", name);
}
