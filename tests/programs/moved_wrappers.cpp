/*
 * Two references are taken in the same way, and moved into two lists. The first argument says
 * which list is never destroyed. Only the slots tell which reference that one has.
 */
#include <cstdio>
#include <cstdlib>
#include <unistd.h>
#include <utility>
#include <vector>

typedef struct _cl_event *cl_event;
extern "C" cl_event clCreateUserEvent(void *, int *);
extern "C" int clRetainEvent(cl_event), clReleaseEvent(cl_event), clReleaseContext(void *);
extern "C" void *clCreateContextFromType(void *, unsigned long, void *, void *, int *);

#define APART __attribute__((noinline))

struct Event {
    cl_event event;
    explicit Event(cl_event adopted) : event(adopted)
    {
    }
    Event(const Event &other) : event(other.event)
    {
        clRetainEvent(event);
    }
    Event(Event &&other) noexcept : event(std::exchange(other.event, nullptr))
    {
    }
    ~Event()
    {
        if (event)
            clReleaseEvent(event);
    }
};

typedef std::vector<Event> List;

APART static void upload(List &list, const Event &event)
{
    Event copy(event); // <- upload
    list.push_back(std::move(copy));
}

APART static void download(List &list, const Event &event)
{
    Event copy(event); // <- download
    list.push_back(std::move(copy));
}

int main(int count, char **arguments)
{
    int leaked = atoi(arguments[1]), rounds = 0;
    /* With a second argument, a run that finds that file takes one more reference. */
    bool differs = count > 2 && access(arguments[2], F_OK) == 0;
    if (count > 2)
        fclose(fopen(arguments[2], "w"));
    if (scanf("%d", &rounds) != 1)
        return 2;
    puts("running");
    void *context = clCreateContextFromType(nullptr, 0xffffffff, nullptr, nullptr, nullptr);
    for (int round = 0; round < rounds; round++) {
        List *lists[] = {new List, new List};
        Event event(clCreateUserEvent(context, nullptr));
        upload(*lists[0], event);
        download(*lists[1], event);
        if (differs)
            download(*lists[1], event);
        delete lists[1 - leaked];
        if (round < rounds - 2)
            delete lists[leaked];
    }
    clReleaseContext(context);
}
