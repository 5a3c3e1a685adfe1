// Faults whose handles are held through the classes of opencl.hpp. truths.py says who owns each.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#define CL_HPP_ENABLE_EXCEPTIONS
#include <CL/opencl.hpp>

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <unordered_map>

using Clear = cl::KernelFunctor<cl::Buffer>;

struct Frame {
    int number;
    cl::Image2D picture;
};

struct Stage {
    virtual ~Stage() = default;
};

struct Blur : Stage {
    cl::Buffer scratch;
};

struct Engine {
    std::unordered_map<std::string, cl::Program> programs;
    std::map<size_t, std::list<cl::Buffer>> free_lists;
    std::deque<Frame> frames;
    std::vector<std::unique_ptr<Stage>> stages;
    std::unique_ptr<Clear> functor;
    std::vector<cl::EnqueueArgs> launches;
};

struct Session;

struct Listener {
    std::shared_ptr<Session> session;
};

struct Session {
    std::vector<std::shared_ptr<Listener>> listeners;
    cl::Buffer staging;
};

struct Job {
    virtual ~Job() = default;
    std::vector<cl::Event> dependencies;
};

Engine *engine;
std::vector<cl_mem> bound_arguments;
Job *volatile submitted_job;

static const char SOURCE[] = "kernel void clear(global int *out) { *out = 0; }";

static void fill_engine(const cl::Context &context, cl::CommandQueue &queue)
{
    engine->programs["clear"] = cl::Program(context, SOURCE); // <- program cache
    for (size_t size : {64, 64, 128}) {
        engine->free_lists[size].emplace_back(context, CL_MEM_READ_WRITE, size); // <- buffer pool
        bound_arguments.push_back(engine->free_lists[size].back()());
    }
    bound_arguments.clear();
    const cl::ImageFormat format(CL_RGBA, CL_FLOAT);
    for (int number = 0; number < 4; number++) {
        Frame &frame = engine->frames.emplace_back();
        frame.number = number;
        frame.picture = cl::Image2D(context, CL_MEM_READ_WRITE, format, 4, 4); // <- frames
    }
    auto blur = std::make_unique<Blur>();
    blur->scratch = cl::Buffer(context, CL_MEM_READ_WRITE, 256); // <- derived stage
    engine->stages.push_back(std::move(blur));
    cl::Program program(context, SOURCE, true);
    engine->functor = std::make_unique<Clear>(program, "clear"); // <- functor
    for (int i = 0; i < 3; i++)
        engine->launches.emplace_back(queue, cl::UserEvent(context), 1); // <- launch arguments
}

static void lose_owners(const cl::Context &context)
{
    auto session = std::make_shared<Session>();
    session->staging = cl::Buffer(context, CL_MEM_READ_WRITE, 512); // <- cycle
    session->listeners.push_back(std::make_shared<Listener>(Listener{session}));
    submitted_job = new Job;
    for (int i = 0; i < 3; i++)
        submitted_job->dependencies.push_back(cl::UserEvent(context)); // <- lost job
    submitted_job = nullptr;
}

int main()
{
    cl::Context context(CL_DEVICE_TYPE_ALL);
    cl::CommandQueue queue(context);
    engine = new Engine;
    lose_owners(context);
    fill_engine(context, queue);
}
