#include "model/machines.h"

#include "common/ledger_format.h"

#include <stddef.h>

static const struct machine machines[MACHINE_COUNT] = {
    [MACHINE_JAVA] = {"Java runs no finalizer or Cleaner at exit", "try-with-resources or finally",
                      "some Java frames have no names: they need a HotSpot JVM, 128 KiB of free "
                      "stack (-Xss), and a call that is not linked as critical",
                      NULL},
    [MACHINE_MONO] = {"a finalizer may run late or never", "Dispose, with using",
                      "some of Mono's frames have no names, since it cannot be asked for them "
                      "while it shuts down: make the call before Main returns",
                      "mono"},
    [MACHINE_DOTNET] = {".NET runs no finalizer at exit", "Dispose, with using",
                        "some of .NET's frames have no names: set DOTNET_PerfMapEnabled=3, and for "
                        "code that was compiled ahead of time also DOTNET_ReadyToRun=0",
                        "dotnet"},
    [MACHINE_NODE] = {"a FinalizationRegistry may run late or never", "finally",
                      "some JavaScript frames have no names: run node with --perf-basic-prof "
                      "--interpreted-frames-native-stack --no-logfile-per-isolate "
                      "--logfile=+ " NODE_WITHOUT_INLINING,
                      "javascript"},
};

const struct machine *machines_of_module(unsigned flags)
{
    unsigned number = flags >> MODULE_MACHINE_SHIFT;
    return number && number < MACHINE_COUNT ? &machines[number] : NULL;
}
