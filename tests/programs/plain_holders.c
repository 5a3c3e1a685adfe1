/*
 * Plain functions keep one event in several places, and the last argument says which of them loses
 * its reference. The functions are alike, so only the memory that they touch tells them apart. An
 * argument before that adds so many brief holders.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct _cl_event *cl_event;
cl_event clCreateUserEvent(void *, int *);
int clRetainEvent(cl_event), clReleaseEvent(cl_event), clReleaseContext(void *);
void *clCreateContextFromType(void *, unsigned long, void *, void *, int *);

#define APART __attribute__((noinline))

struct holder {
    long padding[4];
    cl_event event;
};

cl_event first_global, second_global;
int calls;
static const char *lost;

APART static int is_lost(const char *name)
{
    return strcmp(lost, name) == 0;
}

APART static void fill(struct holder *holder, cl_event event)
{
    clRetainEvent(event);
    holder->event = event;
}

/* Like most such functions, it leaves the value in place. */
APART static void empty(struct holder *holder)
{
    clReleaseEvent(holder->event);
    calls++;
}

static void *empty_on_thread(void *holder)
{
    empty(holder);
    return NULL;
}

APART static void fill_globals(cl_event event)
{
    clRetainEvent(event); // <- first_global
    first_global = event;
    clRetainEvent(event); // <- second_global
    second_global = event;
}

APART static void empty_globals(void)
{
    if (!is_lost("first_global"))
        clReleaseEvent(first_global);
    if (!is_lost("second_global"))
        clReleaseEvent(second_global);
    calls++;
}

int main(int count, char **arguments)
{
    lost = arguments[count - 1];
    void *context = clCreateContextFromType(NULL, 0xffffffff, NULL, NULL, NULL);
    struct holder *kept = calloc(1, sizeof *kept), *freed = calloc(1, sizeof *freed);
    struct holder *handed = calloc(1, sizeof *handed), local = {0};
    cl_event event = clCreateUserEvent(context, NULL); // <- created
    fill(kept, event);                                 // <- kept
    fill(freed, event);                                // <- freed
    fill(&local, event);                               // <- local
    fill(handed, event);                               // <- handed
    fill_globals(event);
    for (int i = count > 2 ? atoi(arguments[1]) : 0; i > 0; i--) {
        struct holder brief;
        fill(&brief, event);
        empty(&brief);
    }
    if (!is_lost("created"))
        clReleaseEvent(event);
    if (!is_lost("freed"))
        empty(freed);
    free(freed);
    empty_globals();
    pthread_t thread;
    if (!is_lost("handed") && pthread_create(&thread, NULL, empty_on_thread, handed) == 0)
        pthread_join(thread, NULL);
    if (!is_lost("local"))
        empty(&local);
    if (!is_lost("kept"))
        empty(kept);
    free(handed);
    free(kept);
    clReleaseContext(context);
}
