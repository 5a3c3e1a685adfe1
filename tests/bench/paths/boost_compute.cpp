// Faults whose handles are held through the classes of Boost.Compute. truths.py says who owns each.
#define CL_TARGET_OPENCL_VERSION 300
#include <boost/compute/container/array.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/core.hpp>
#include <boost/compute/user_event.hpp>
#include <boost/compute/utility/program_cache.hpp>
#include <boost/make_shared.hpp>

#include <deque>
#include <map>
#include <memory>

namespace compute = boost::compute;

struct Layer {
    compute::vector<float> weights;

    explicit Layer(const compute::context &context) : weights(16, context)
    {
    }
};

struct Model {
    boost::shared_ptr<compute::program_cache> programs;
    std::map<std::string, std::unique_ptr<Layer>> layers;
    compute::wait_list outstanding;
    std::deque<compute::future<void>> copies;
    std::unique_ptr<compute::array<int, 8>> histogram;
    std::vector<compute::kernel> kernels;
};

struct Node {
    std::shared_ptr<Node> parent;
    std::vector<std::shared_ptr<Node>> children;
    compute::buffer gradient;
};

struct Request {
    virtual ~Request() = default;
    compute::vector<int> input;

    explicit Request(const compute::context &context) : input(16, context)
    {
    }
};

Model *model;
Layer *current_layer;
Request *volatile submitted_request;

static const char SOURCE[] = "kernel void clear(global int *out) { *out = 0; }";

static void fill_model(const compute::context &context, compute::command_queue &queue)
{
    model->programs = boost::make_shared<compute::program_cache>(8);
    for (const char *key : {"first", "second"}) {
        auto made = compute::program::create_with_source(SOURCE, context);
        model->programs->insert(key, made); // <- program cache
    }
    model->layers["dense"] = std::make_unique<Layer>(context); // <- layer
    current_layer = model->layers["dense"].get();
    for (int i = 0; i < 4; i++)
        model->outstanding.insert(queue.enqueue_marker()); // <- wait list
    for (int i = 0; i < 4; i++)
        model->copies.emplace_back(queue.enqueue_marker());               // <- futures
    model->histogram = std::make_unique<compute::array<int, 8>>(context); // <- array
    compute::program program = compute::program::build_with_source(SOURCE, context);
    model->kernels.push_back(program.create_kernel("clear")); // <- kernels
    queue.finish();
}

static void lose_owners(const compute::context &context)
{
    auto node = std::make_shared<Node>();
    node->gradient = compute::buffer(context, 512); // <- cycle
    node->children.push_back(std::make_shared<Node>());
    node->children.back()->parent = node;
    submitted_request = new Request(context); // <- lost request
    submitted_request = nullptr;
}

int main()
{
    compute::device device = compute::system::default_device();
    compute::context context(device);
    compute::command_queue queue(context, device);
    model = new Model;
    lose_owners(context);
    fill_model(context, queue);
}
