/*
 * NCCL for a machine without a GPU. It writes its outputs when release 2.30 does: a split, a shrink
 * and a window at the end of the group, or from a thread if NCCL_COMM_BLOCKING is 0. That thread
 * waits for stand_in_proceed or a poll, so that it is always later than the call.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    IN_PROGRESS = 7,
    MOST = 64,
};

struct communicator {
    uint64_t magic;
    struct registration {
        uintptr_t begin, end;
        int references;
    } registrations[MOST];
};

struct id {
    char bytes[128];
};

static struct job {
    void **output, *value;
} jobs[MOST];
static int job_count, depth;

static bool blocks(void)
{
    const char *setting = getenv("NCCL_COMM_BLOCKING");
    return !setting || atoi(setting);
}

static void *run_jobs(void *unused)
{
    for (int i = 0; i < job_count; i++)
        *jobs[i].output = jobs[i].value;
    job_count = 0;
    return NULL;
}

void stand_in_proceed(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run_jobs, NULL);
    pthread_join(thread, NULL);
}

int cuMemCreate(void **allocation, size_t size, void *properties, long flags);

static int launch(void)
{
    if (depth || !job_count)
        return 0;
#ifdef ALLOCATES
    /* NCCL keeps only the address that it maps an allocation to, and not its handle. */
    void *volatile allocation;
    cuMemCreate((void **)&allocation, 4096, NULL, 0);
    allocation = NULL;
#endif
    return blocks() ? run_jobs(NULL) != NULL : IN_PROGRESS;
}

static int write_later(void **output, void *value)
{
    *output = NULL;
    jobs[job_count++] = (struct job){output, value};
    return launch();
}

static struct communicator *new_communicator(void)
{
    struct communicator *communicator = calloc(1, sizeof *communicator);
    communicator->magic = 0x0280028002800280;
    return communicator;
}

int ncclGetVersion(void)
{
    return 0;
}

int ncclGetUniqueId(struct id *id)
{
    return 0;
}

int ncclGroupStart(void)
{
    depth++;
    return 0;
}

int ncclGroupEnd(void)
{
    depth--;
    return launch();
}

int ncclCommInitRank(void **output, int ranks, struct id id, int rank)
{
    *output = new_communicator();
    return 0;
}

int ncclCommGrow(void *parent, int ranks, const struct id *id, int rank, void **output,
                 void *config)
{
    *output = new_communicator();
    return 0;
}

int ncclCommSplit(void *parent, int color, int key, void **output, void *config)
{
    write_later(output, color == -1 ? NULL : new_communicator());
    return 0;
}

int ncclCommShrink(void *parent, int *excluded, int count, void **output, void *config, int flags)
{
    write_later(output, new_communicator());
    return 0;
}

int ncclCommGetAsyncError(void *communicator, int *status)
{
    *status = job_count ? IN_PROGRESS : 0;
    stand_in_proceed();
    return 0;
}

int ncclCommDestroy(struct communicator *communicator)
{
    *(volatile uint64_t *)&communicator->magic = 0;
    free(communicator);
    return 0;
}

int ncclMemAlloc(void **memory, size_t size)
{
    return posix_memalign(memory, 4096, size);
}

int ncclMemFree(void *memory)
{
    free(memory);
    return 0;
}

/* With no size it acts as NCCL does for memory of the host, and writes nothing. */
int ncclCommRegister(struct communicator *communicator, char *buffer, size_t size, void **output)
{
    struct registration *found = communicator->registrations;
    if (!size)
        return 0;
    while (found->references && found->begin != (uintptr_t)buffer)
        found++;
    *found =
        (struct registration){(uintptr_t)buffer, (uintptr_t)buffer + size, found->references + 1};
    *output = found;
    return 0;
}

int ncclCommDeregister(void *communicator, struct registration *registration)
{
    return !registration->references--;
}

int ncclCommWindowRegister(void *communicator, char *buffer, size_t size, void **output, int flags)
{
    return write_later(output, buffer + 64);
}

int ncclCommWindowDeregister(void *communicator, void *window)
{
    return 0;
}
