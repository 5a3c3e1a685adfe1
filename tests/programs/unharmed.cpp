// Does things that a preload could disturb, and prints what it observes. Leaks one event.
#include "opencl_setup.h"

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static struct gpu gpu;

static void cycle()
{
    for (int i = 0; i < 20; i++)
        CHECK(clReleaseEvent(NEW_EVENT(gpu)));
}

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void observe_first_call()
{
    gpu = gpu_find();
    REQUIRE(!dlopen("libnowhere.so", RTLD_LAZY));
    errno = EDOM;
    clReleaseEvent(nullptr);
    printf("errno kept: %d\n", errno == EDOM);
    const char *error = dlerror();
    printf("dlerror kept: %d\n", error && strstr(error, "libnowhere.so"));
    REQUIRE(dlsym(RTLD_DEFAULT, "clFinish") == (void *)clFinish);
}

static void in_callback(void (*callback)(cl_event, cl_int, void *))
{
    cl_event event = NEW_EVENT(gpu);
    struct Releaser {
        cl_event event;
        ~Releaser()
        {
            printf("unwound: %d\n", clReleaseEvent(event));
        }
    } releaser{event};
    clSetUserEventStatus(event, CL_COMPLETE);
    clSetEventCallback(event, CL_COMPLETE, callback, nullptr);
}

static void throw_through_a_call()
{
    try {
        in_callback([](cl_event, cl_int, void *) { throw std::runtime_error("thrown"); });
    } catch (const std::runtime_error &error) {
        puts(error.what());
    }
}

static void on_thread(void *(*body)(void *), size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_t thread;
    void *result;
    CHECK(pthread_attr_init(&attributes) || pthread_attr_setstacksize(&attributes, stack_size));
    CHECK(pthread_create(&thread, &attributes, body, nullptr) || pthread_join(thread, &result));
    printf("cancelled: %d\n", result == PTHREAD_CANCELED);
}

static void *cancel_within_a_call(void *)
{
    pthread_cancel(pthread_self());
    cycle();
    in_callback([](cl_event, cl_int, void *) { pthread_testcancel(); });
    return nullptr;
}

static void on_coroutine()
{
    const size_t size = 32 << 10, guard = 4096;
    char *memory =
        (char *)mmap(nullptr, size + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + guard, size, PROT_READ | PROT_WRITE));
    ucontext_t caller, coroutine;
    CHECK(getcontext(&coroutine));
    coroutine.uc_stack = {memory + guard, 0, size};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, cycle, 0);
    CHECK(swapcontext(&caller, &coroutine));
}

int main()
{
    observe_first_call();
    gpu = gpu_open();
    throw_through_a_call();
    on_thread(cancel_within_a_call, 1 << 20);
    on_thread([](void *) -> void * { return cycle(), nullptr; }, PTHREAD_STACK_MIN);
    on_coroutine();
    printf("descriptors: %d, threads: %d\n", count_entries("/proc/self/fd"),
           count_entries("/proc/self/task"));
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction action;
        sigaction(number, nullptr, &action);
        printf("%d", action.sa_handler == SIG_DFL);
    }
    REQUIRE(NEW_EVENT(gpu)); // <- fault
    gpu_close(gpu);
}
