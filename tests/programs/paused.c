/* usage: paused SHAPE [COUNT]. Keeps buffers until a search is due, and watches what that does. */
#include "opencl_setup.h"

#include <errno.h>
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    MOST = 20000,
    HOARD = 1000,
    PAGE = 4096,
};

#define IS(name) (strcmp(shape, name) == 0)

static const char *shape;
static struct gpu gpu;
static cl_mem results[MOST];
static int kept, pipe_ends[2];
static volatile sig_atomic_t ticks, is_done;
static void **volatile ballast;

static void keep(int count, size_t size, bool works)
{
    for (int i = 0; i < count; i++) {
        REQUIRE(results[kept++] = NEW_BUFFER(gpu, size)); // <- fault
        if (works)
            CHECK(clFinish(gpu.queue));
    }
}

/* Scattered pointers make a search slow, once there is a handle that it cannot find. */
static void add_ballast(size_t count)
{
    size_t size = count * sizeof *ballast;
    void **words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(madvise(words, size, MADV_DONTFORK));
    for (size_t i = 0; i < count; i++)
        words[i] = &words[i * 1000003 % count];
    ballast = words;
}

static void flip_first(void)
{
    results[0] = (cl_mem) ~(uintptr_t)results[0];
}

/* Only a search blocks SIGSEGV. */
static bool first_thread_is_paused(void)
{
    char text[4096] = "";
    FILE *status = fopen("/proc/self/status", "r");
    REQUIRE(status && fread(text, 1, sizeof text - 1, status));
    fclose(status);
    return strtoull(strstr(text, "SigBlk:") + 7, NULL, 16) >> (SIGSEGV - 1) & 1;
}

static void *act_during_search(void *unused)
{
    while (!first_thread_is_paused())
        usleep(200);
    usleep(10000);
    if (IS("exits"))
        exit(7);
    if (IS("closes")) {
        close(pipe_ends[1]);
        while (!poll(&(struct pollfd){pipe_ends[0], POLLIN}, 1, 1))
            continue;
        usleep(5000);
    }
    if (IS("calls"))
        CHECK(clFinish(gpu.queue));
    if (IS("signals"))
        CHECK(syscall(SYS_tgkill, getpid(), getpid(), SIGALRM));
    REQUIRE(first_thread_is_paused());
    int status = 0;
    pid_t child = IS("forks") ? fork() : -1;
    if (!child) {
        keep(HOARD + 1, 8, false);
        _exit(0);
    }
    REQUIRE(child < 0 || (waitpid(child, &status, 0) == child && !status));
    return unused;
}

static void tick(int number)
{
    ticks++;
}

static void check_state_across_search(void)
{
    sigset_t mask, after;
    size_t size = 0, answered = 0;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    CHECK(sigprocmask(SIG_SETMASK, &mask, NULL));
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_DIVBYZERO);
    fesetround(FE_UPWARD);
    alarm(1000);
    errno = EDOM;
    CHECK(clGetMemObjectInfo(results[3], CL_MEM_SIZE, sizeof size, &size, &answered));
    REQUIRE(errno == EDOM && size == 8 && answered == sizeof size && alarm(0) > 900);
    REQUIRE(fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
    CHECK(sigprocmask(SIG_SETMASK, NULL, &after));
    REQUIRE(sigismember(&after, SIGUSR1) && !sigismember(&after, SIGUSR2));
}

static void finish(void)
{
    clFinish(gpu.queue);
}

static void finish_on_small_stack(void)
{
    static ucontext_t fiber, home;
    char *pages = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + PAGE, PAGE, PROT_READ | PROT_WRITE));
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = pages + PAGE, .ss_size = 2048};
    fiber.uc_link = &home;
    makecontext(&fiber, finish, 0);
    swapcontext(&home, &fiber);
}

static void forbid_clone(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps}));
}

static void CL_CALLBACK keep_in_callback(cl_event event, cl_int status, void *unused)
{
    keep(HOARD + 10, 8, false);
    is_done = true;
}

/* Never returns, so that the program makes no call of its own after the callback's. */
static void keep_on_drivers_thread(void)
{
    cl_event gate = NEW_EVENT(gpu), written;
    keep(1, 8, false);
    CHECK(clEnqueueWriteBuffer(gpu.queue, results[0], CL_FALSE, 0, 4, &kept, 1, &gate, &written));
    CHECK(clSetEventCallback(written, CL_COMPLETE, keep_in_callback, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (!is_done)
        usleep(1000);
    _exit(0);
}

/* Each depth is a stack, and so a site, of its own. */
static void keep_at_depth(int depth, int count)
{
    if (depth)
        keep_at_depth(depth - 1, count);
    else
        keep(count, 8, true);
}

int main(int count, char **arguments)
{
    shape = arguments[1];
    int number = count > 2 ? (int)strtol(arguments[2], NULL, 10) : HOARD;
    gpu = gpu_open();
    signal(SIGALRM, tick);
    if (IS("sandboxed") || IS("serves-sandboxed"))
        forbid_clone();
    if (IS("callback"))
        keep_on_drivers_thread();
    if (IS("in-step") || IS("in-turn"))
        for (int i = 0; i < (IS("in-step") ? 120 * number : number); i++)
            keep_at_depth(i % number, IS("in-step") ? 1 : 101);
    else
        keep(number, strstr(shape, "large") ? 16 << 20 : 8, strstr(shape, "works"));

    if (IS("state"))
        check_state_across_search();
    if (IS("small-stack"))
        finish_on_small_stack();
    if (IS("exits") || IS("forks") || IS("closes") || IS("calls") || IS("signals")) {
        pthread_t other;
        add_ballast(16 << 20);
        flip_first();
        CHECK(pipe(pipe_ends) || pthread_create(&other, NULL, act_during_search, NULL));
        CHECK(clFinish(gpu.queue));
        CHECK(pthread_join(other, NULL));
        REQUIRE(ticks == IS("signals"));
        flip_first();
    }
    if (strstr(shape, "serves") || IS("idles")) {
        puts("ready");
        fflush(stdout);
        while (!poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 10))
            CHECK(IS("idles") ? 0 : clFinish(gpu.queue));
    }
    if (strstr(shape, "deadline")) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 450000}, NULL);
        CHECK(clFinish(gpu.queue));
        if (IS("deadline"))
            _exit(0);
        alarm(0);
        usleep(200000);
    }
    while (kept)
        CHECK(clReleaseMemObject(results[--kept]));
    gpu_close(gpu);
}
