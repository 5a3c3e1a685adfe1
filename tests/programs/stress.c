/*
 * usage: stress SEED PLUGIN...
 * A correct program that mixes threads, forks, plugins, switched stacks and closed descriptors, and
 * then ends in one of several ways, in one of two locales. Its output, files and status follow from
 * the seed alone. It runs on the stand-in driver, since children of PoCL hang on its own locks.
 */
#include "level_zero_setup.h"
#include "other_stack.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    STEPS = 40,
    FIBER_SIZE = 16 << 10,
    EXIT_STACK_SIZE = 12 << 10, /* besides what the kernel puts there */
};

struct worker {
    pthread_t thread;
    struct gpu gpu;
    unsigned seed;
    unsigned long sum;
};

static char **plugins;
static int plugin_count;

static int use_pools(struct gpu gpu, int depth)
{
    errno = depth;
    ze_event_pool_handle_t pool;
    NEW_POOL(gpu, &pool);
    int sum = depth ? use_pools(gpu, depth - 1) : errno;
    return sum + 1 + (int)zeEventPoolDestroy(pool);
}

static int count_slowly(struct dl_phdr_info *info, size_t size, void *data)
{
    return usleep(20);
}

static int use_plugin(struct gpu gpu, int choice)
{
    void *plugin = dlopen(plugins[choice % plugin_count], choice & 8 ? RTLD_NOW : RTLD_LAZY);
    ((void (*)(struct gpu *))dlsym(plugin, "plugin_run"))(&gpu);
    return dlclose(plugin);
}

static int use_child(struct gpu gpu, int choice)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        closefrom(choice & 1 ? 0 : 3);
        _exit(use_pools(gpu, choice % 7));
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    return status;
}

static __thread struct {
    struct gpu gpu;
    int depth, sum;
} fiber;

static void run_fiber(void)
{
    fiber.sum += use_pools(fiber.gpu, fiber.depth);
}

/* The memory above the fiber's stack goes while the stack is still in use. */
static int use_fiber(struct gpu gpu, int choice)
{
    char *top = stack_make(2 * FIBER_SIZE) + FIBER_SIZE;
    fiber = (__typeof__(fiber)){gpu, choice % 5};
    for (volatile int round = 0; round < 8; round++) {
        CHECK(round == 4 && mprotect(top, FIBER_SIZE, PROT_NONE));
        stack_call_on(top, run_fiber);
    }
    return fiber.sum;
}

static int take_step(struct worker *worker)
{
    int kind = rand_r(&worker->seed) % 9, choice = rand_r(&worker->seed);
    if (kind == 8)
        return use_fiber(worker->gpu, choice);
    if (kind == 0)
        return use_child(worker->gpu, choice);
    if (kind == 1)
        return dl_iterate_phdr(count_slowly, NULL);
    if (kind == 2)
        return !dlopen("libnowhere.so", RTLD_NOW) + use_pools(worker->gpu, 1) + !!dlerror();
    return kind < 5 ? use_plugin(worker->gpu, choice) : use_pools(worker->gpu, choice % 40);
}

static void *work(void *data)
{
    struct worker *worker = data;
    for (int i = 0; i < STEPS; i++)
        worker->sum = worker->sum * 31 + (unsigned long)take_step(worker);
    return NULL;
}

static void *work_for_ever(void *worker)
{
    for (;;)
        use_pools(((struct worker *)worker)->gpu, 3);
}

static void *end_process(void *status)
{
    exit((int)(long)status);
}

static void end_in_handler(int number)
{
    exit(number);
}

int main(int count, char **arguments)
{
    static struct worker workers[WORKERS];
    unsigned seed = (unsigned)strtoul(arguments[1], NULL, 10);
    REQUIRE(setlocale(LC_ALL, seed % 2 ? "C" : "C.UTF-8"));
    plugins = arguments + 2;
    plugin_count = count - 2;
    for (int i = 0; i < WORKERS; i++)
        workers[i] = (struct worker){.gpu = gpu_open(), .seed = (unsigned)rand_r(&seed)};
    for (int i = 0; i < WORKERS; i++)
        CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]));
    for (int i = 0; i < WORKERS; i++) {
        CHECK(pthread_join(workers[i].thread, NULL));
        printf("%lx\n", workers[i].sum);
    }

    int lowest_closed = rand_r(&seed) % 5, busy = rand_r(&seed) % 3, status = rand_r(&seed) % 3;
    closefrom(lowest_closed);
    for (char name[] = "file0"; name[4] < '4'; name[4]++) {
        int descriptor = open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
        dprintf(descriptor, "%d %d\n", descriptor, take_step(workers));
    }
    for (int i = 0; i < WORKERS; i++)
        if (i < busy)
            CHECK(pthread_create(&workers[i].thread, NULL, work_for_ever, &workers[i]));
        else
            CHECK(zeContextDestroy(workers[i].gpu.context));
    pthread_t ender;
    size_t exit_stack = (size_t)sysconf(_SC_MINSIGSTKSZ) + EXIT_STACK_SIZE;
    switch (rand_r(&seed) % 4) {
    case 0:
        _exit(status);
    case 1:
        CHECK(pthread_create(&ender, NULL, end_process, (void *)(long)status) || pause());
    case 2:
        CHECK(sigaltstack(&(stack_t){stack_make(exit_stack), 0, exit_stack}, NULL));
        CHECK(sigaction(SIGUSR1,
                        &(struct sigaction){.sa_handler = end_in_handler, .sa_flags = SA_ONSTACK},
                        NULL));
        raise(SIGUSR1);
    }
    return status;
}
