/* Stacks that a memo could confuse. Each leaks one event on every visit. */
#include "opencl_setup.h"

#include <alloca.h>
#include <signal.h>
#include <string.h>

#define FRAME __attribute__((noinline, no_icf)) static void
#define NOT_A_TAIL_CALL() __asm__ volatile("" ::: "memory")

static struct gpu gpu;

FRAME leak(void)
{
    REQUIRE(NEW_EVENT(gpu));
}

FRAME recurse(int depth)
{
    depth ? recurse(depth - 1) : leak();
    NOT_A_TAIL_CALL();
}

/* The block is left unwritten, so it keeps the return addresses of earlier visits. */
FRAME with_alloca(size_t size)
{
    __asm__ volatile("" ::"r"(alloca(size)) : "memory");
    leak();
    NOT_A_TAIL_CALL();
}

/* However the total is split, leak() runs at the same address, beneath different frames. */
FRAME split_alloca(size_t own, size_t rest, int hops)
{
    __asm__ volatile("" ::"r"(alloca(own)) : "memory");
    hops ? split_alloca(0, rest, hops - 1) : with_alloca(rest);
    NOT_A_TAIL_CALL();
}

FRAME realigned(size_t size)
{
    _Alignas(128) volatile char aligned[128];
    aligned[0] = 0;
    __asm__ volatile("" ::"r"(alloca(size)), "r"(aligned) : "memory");
    leak();
    NOT_A_TAIL_CALL();
}

FRAME left_twin(void)
{
    leak();
    NOT_A_TAIL_CALL();
}

FRAME right_twin(void)
{
    leak();
    NOT_A_TAIL_CALL();
}

static void on_signal(int number)
{
    leak();
    NOT_A_TAIL_CALL();
}

int main(void)
{
    gpu = gpu_open();
    REQUIRE(signal(SIGUSR1, on_signal) != SIG_ERR);
    for (volatile int round = 0; round < 12; round++) {
        for (int i = 0; i < 100; i++)
            recurse(i);
        for (size_t own = 0; own < 512; own += 16)
            for (int hops = 0; hops < 3; hops++)
                split_alloca(own, 1024 - own - 48 * (size_t)hops, hops);
        for (size_t size = 0; size < 256; size += 16)
            realigned(size);
        for (int i = 0; i < 2; i++)
            (i ? left_twin : right_twin)();
        CHECK(raise(SIGUSR1));
    }
    gpu_close(gpu);
}
