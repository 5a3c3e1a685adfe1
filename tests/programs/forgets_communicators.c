/*
 * usage: forgets_communicators CASE [repaired]
 * It declares what it calls, so that it links to the real NCCL or to the stand-in.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef void *communicator;
struct id {
    char bytes[128];
};
int ncclGetUniqueId(struct id *), ncclCommInitRank(communicator *, int, struct id, int);
int ncclGroupStart(void), ncclGroupEnd(void), ncclCommDestroy(communicator);
int ncclCommGetAsyncError(communicator, int *);
int ncclCommSplit(communicator, int color, int key, communicator *, void *config);
int ncclCommShrink(communicator, int *excluded, int count, communicator *, void *config, int flags);
int ncclMemAlloc(void **, size_t), ncclMemFree(void *);
int ncclCommRegister(communicator, void *, size_t, void **),
    ncclCommDeregister(communicator, void *);
int ncclCommWindowRegister(communicator, void *, size_t, void **, int flags);
int ncclCommWindowDeregister(communicator, void *);
__attribute__((weak)) int ncclCommGrow(communicator, int, struct id *, int, communicator *, void *);
__attribute__((weak)) void stand_in_proceed(void);

enum {
    IN_PROGRESS = 7,
    NO_COLOR = -1,
    SIZE = 1 << 21,
};

static communicator world;
static bool is_repaired;

static void check(int status)
{
    if (status && status != IN_PROGRESS) {
        fprintf(stderr, "NCCL returned %d\n", status);
        exit(1);
    }
}

static void wait_for(communicator which)
{
    for (int status = IN_PROGRESS; status == IN_PROGRESS; check(status))
        check(ncclCommGetAsyncError(which, &status));
}

/* Waits as PyTorch does, by watching the variable. */
static communicator take(communicator *output)
{
    if (stand_in_proceed)
        stand_in_proceed();
    while (!__atomic_load_n(output, __ATOMIC_ACQUIRE))
        continue;
    return *output;
}

static void finish(communicator child)
{
    wait_for(world);
    if (is_repaired)
        check(ncclCommDestroy(child));
}

static void split(void)
{
    communicator child;
    check(ncclCommSplit(world, 0, 0, &child, NULL)); /* <- split */
    finish(take(&child));
}

static void grouped(void)
{
    communicator child;
    check(ncclGroupStart());
    check(ncclGroupStart());
    check(ncclCommSplit(world, 0, 0, &child, NULL)); /* <- grouped */
    check(ncclGroupEnd());
    check(ncclGroupEnd());
    wait_for(world);
    finish(child);
}

static void shrink(void)
{
    communicator child;
    check(ncclGroupStart());
    check(ncclCommShrink(world, &(int){1}, 1, &child, NULL, 0)); /* <- shrink */
    check(ncclGroupEnd());
    finish(take(&child));
}

static void grow(void)
{
    communicator larger;
    check(ncclCommGrow(world, 2, NULL, -1, &larger, NULL)); /* <- grow */
    finish(larger);
}

static void no_color(void)
{
    communicator none;
    check(ncclCommSplit(world, NO_COLOR, 0, &none, NULL));
    wait_for(world);
}

/* By the next call the variable holds something else, or is gone. */
static void lose_variable(bool is_unmapped)
{
    static uint64_t other[4] = {1, 2, 3, 4};
    communicator *variable =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(ncclCommSplit(world, 0, 0, variable, NULL));
    communicator child = take(variable);
    *variable = other;
    check(mprotect(variable, 4096, is_unmapped ? PROT_NONE : PROT_READ));
    finish(child);
}

static void reused(void)
{
    lose_variable(false);
}

static void unmapped(void)
{
    lose_variable(true);
}

/* The second has the handle of the first, and needs a call of its own. */
static void registration(void)
{
    void *memory, *handle = NULL;
    check(ncclMemAlloc(&memory, SIZE));
    for (int i = 0; i < 2; i++)
        check(ncclCommRegister(world, memory, SIZE, &handle)); /* <- registration */
    for (int i = 0; i < 1 + is_repaired; i++)
        check(ncclCommDeregister(world, handle));
    check(ncclMemFree(memory));
}

static void unwritten(void)
{
    static uint64_t other[4];
    void *handle = other;
    check(ncclCommRegister(world, &handle, 0, &handle));
}

static void window(void)
{
    void *memory, *handle;
    check(ncclMemAlloc(&memory, SIZE));
    check(ncclGroupStart());
    check(ncclCommWindowRegister(world, memory, SIZE, &handle, 1)); /* <- window */
    check(ncclGroupEnd());
    wait_for(world);
    check(!handle);
    if (is_repaired)
        check(ncclCommWindowDeregister(world, handle));
    check(ncclMemFree(memory));
}

static void polls(void)
{
    for (int i = 0; i < 1000; i++)
        wait_for(world);
}

#define RUN_IF_NAMED(name) (strcmp(arguments[1], #name) == 0 ? name() : (void)0)

int main(int count, char **arguments)
{
    struct id id;
    is_repaired = count > 2;
    check(ncclGetUniqueId(&id));
    check(ncclCommInitRank(&world, 1, id, 0)); /* <- world */
    wait_for(world);
    RUN_IF_NAMED(split);
    RUN_IF_NAMED(grouped);
    RUN_IF_NAMED(shrink);
    RUN_IF_NAMED(grow);
    RUN_IF_NAMED(no_color);
    RUN_IF_NAMED(reused);
    RUN_IF_NAMED(unmapped);
    RUN_IF_NAMED(registration);
    RUN_IF_NAMED(unwritten);
    RUN_IF_NAMED(window);
    RUN_IF_NAMED(polls);
    if (!getenv("KEEP_WORLD"))
        check(ncclCommDestroy(world));
    return 0;
}
