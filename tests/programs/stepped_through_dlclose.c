/*
 * Makes a call from a signal handler after every instruction of a dlopen and a dlclose at which
 * an ordinary signal could arrive. The processor's trap flag supplies the signals.
 */
#include "opencl_setup.h"

#include <dlfcn.h>
#include <signal.h>
#include <ucontext.h>

enum {
    TRAP_FLAG = 0x100
};

static struct gpu gpu;
static volatile sig_atomic_t is_stepping, calls;

static void on_step(int number, siginfo_t *info, void *data)
{
    ucontext_t *interrupted = data;
    greg_t *flags = &interrupted->uc_mcontext.gregs[REG_EFL];
    *flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    if (!sigismember(&interrupted->uc_sigmask, SIGALRM)) {
        CHECK(clFinish(gpu.queue));
        calls++;
    }
}

int main(int count, char **arguments)
{
    gpu = gpu_open();
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    is_stepping = true;
    raise(SIGTRAP);
    CHECK(dlclose(dlopen(arguments[1], RTLD_NOW)));
    is_stepping = false;
    gpu_close(gpu);
    puts(calls > 1000 ? "done" : "the trap flag had no effect");
}
