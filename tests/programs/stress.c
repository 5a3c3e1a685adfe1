/*
 * usage: stress SEED PLUGIN...
 * A correct program that mixes threads, forks, plugins and closed descriptors, and then ends in one
 * of several ways. Its output, files and status follow from the seed alone. It runs on the
 * stand-in driver, since children of PoCL hang on its own locks.
 */
#include "level_zero_setup.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORKERS = 4,
    STEPS = 40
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

static int take_step(struct worker *worker)
{
    int kind = rand_r(&worker->seed) % 8, choice = rand_r(&worker->seed);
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

int main(int count, char **arguments)
{
    static struct worker workers[WORKERS];
    unsigned seed = (unsigned)strtoul(arguments[1], NULL, 10);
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
    switch (rand_r(&seed) % 4) {
    case 0:
        _exit(status);
    case 1:
        CHECK(pthread_create(&ender, NULL, end_process, (void *)(long)status) || pause());
    }
    return status;
}
