/* Leaks events beneath frames that the recorder's own unwinder cannot leave, or once misnamed. */
#include "hard_frames.h"
#include "opencl_setup.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static struct gpu gpu;

static __attribute__((noinline)) void leak(void)
{
    REQUIRE(NEW_EVENT(gpu));
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    leak();
#ifdef __aarch64__
    ((ucontext_t *)context)->uc_mcontext.pc += 4;
#else
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 2;
#endif
}

/* The C library's sigaction would put its own code in the place of this. */
static void return_from_signals_without_table(void)
{
    const unsigned long has_restorer = 0x04000000;
    struct {
        void *handler;
        unsigned long flags;
        void *restorer;
        unsigned long mask;
    } action = {on_trap, SA_SIGINFO | has_restorer, bare_signal_return, 0};
    CHECK(syscall(SYS_rt_sigaction, SIGILL, &action, NULL, sizeof action.mask));
}

static __attribute__((noinline)) void visit_all(void)
{
    CHECK(sigaction(SIGILL, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO},
                    NULL));
    with_expression(leak);
    with_endless_expression(leak);
    with_wild_expression(leak);
    with_only_frame_pointer(leak);
    with_nothing(leak);
    traps_at_once();
    traps_with_return_in_register();
    return_from_signals_without_table();
    traps_later();
    __asm__ volatile("" ::: "memory");
}

int main(int count, char **arguments)
{
    gpu = gpu_open();
    for (volatile int i = 0; i < 5; i++)
        count == 1               ? visit_all()
        : arguments[1][0] == 'n' ? with_nothing(leak)
                                 : with_expression(leak);
    gpu_close(gpu);
}
