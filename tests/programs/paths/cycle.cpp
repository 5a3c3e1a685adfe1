// A stream and its command group hold each other, so neither destructor runs.
#include "opencl_setup.h"

#include <memory>
#include <type_traits>
#include <vector>

struct Group;

struct Stream {
    std::conditional_t<REPAIRED, std::weak_ptr<Group>, std::shared_ptr<Group>> group;
    cl_mem buffer;

    explicit Stream(struct gpu gpu)
    {
        buffer = NEW_BUFFER(gpu, 256); // <- fault
    }
    Stream(const Stream &) = delete;
    ~Stream()
    {
        clReleaseMemObject(buffer);
    }
};

struct Group {
    std::vector<std::shared_ptr<Stream>> streams;
};

static void submit(struct gpu gpu)
{
    auto group = std::make_shared<Group>();
    for (int i = 0; i < 2; i++) {
        group->streams.push_back(std::make_shared<Stream>(gpu));
        group->streams.back()->group = group;
    }
}

int main()
{
    struct gpu gpu = gpu_open();
    for (int i = 0; i < 5; i++)
        submit(gpu);
    gpu_close(gpu);
}
