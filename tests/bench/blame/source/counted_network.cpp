// Runs a small neural network, with a counting wrapper of its own whose release() lets go early.
#include "common.h"
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

template <class T, cl_int (*Retain)(T), cl_int (*Release)(T)> class Counted
{
  public:
    explicit Counted(T adopted = nullptr) : handle(adopted)
    {
    }

    Counted(const Counted &other) : handle(other.handle)
    {
        if (handle)
            Retain(handle);
    }

    Counted(Counted &&other) noexcept : handle(other.detach())
    {
    }

    Counted &operator=(Counted other) noexcept
    {
        std::swap(handle, other.handle);
        return *this;
    }

    ~Counted()
    {
        release();
    }

    void release()
    {
        if (handle)
            Release(detach());
    }

    T detach()
    {
        return std::exchange(handle, nullptr);
    }

    T get() const
    {
        return handle;
    }

  private:
    T handle;
};

using Context = Counted<cl_context, clRetainContext, clReleaseContext>;
using Queue = Counted<cl_command_queue, clRetainCommandQueue, clReleaseCommandQueue>;
using Tensor = Counted<cl_mem, clRetainMemObject, clReleaseMemObject>;

struct Runtime {
    Context context;
    Queue queue;
    Tensor scratch;
    std::unordered_map<std::string, Tensor> weights;
    std::vector<Tensor> tape;
};

// Never destroyed: main releases its members while the driver is still loaded.
static Runtime &runtime = *new Runtime;

static Tensor allocate()
{
    return Tensor(clCreateBuffer(runtime.context.get(), CL_MEM_READ_WRITE, BYTES, NULL, NULL));
}

static const Tensor &load_weights(const std::string &name)
{
    Tensor &weights = runtime.weights[name];
    if (!weights.get())
        weights = allocate(); // <- container_weights
    return weights;
}

struct Layer {
    Queue queue;
    Tensor weights;

    explicit Layer(const Tensor &weights) : queue(runtime.queue), weights(weights)
    {
    }

    Tensor forward(Tensor input) const
    {
        Tensor output = allocate();
        for (cl_mem from : {weights.get(), input.get()})
            check(clEnqueueCopyBuffer(queue.get(), from, output.get(), 0, 0, BYTES, 0, NULL, NULL));
        runtime.scratch = output; // <- smart_scratch
        return output;
    }
};

// Stands for a C interface, whose caller owns the result.
static cl_mem export_tensor(const Tensor &tensor)
{
    Tensor copy = tensor; // <- branch_unread
    return copy.detach();
}

static void deliver(const Tensor &result, bool is_wanted)
{
    cl_mem raw = export_tensor(result);
    if (is_wanted) {
        char bytes[BYTES];
        check(clEnqueueReadBuffer(runtime.queue.get(), raw, 1, 0, BYTES, bytes, 0, NULL, NULL));
        check(clReleaseMemObject(raw));
    } else if (!fault("branch_unread")) {
        check(clReleaseMemObject(raw));
    }
}

static void infer(const std::vector<Layer *> &layers, int batch)
{
    Tensor value = allocate();
    Tensor residual = value; // <- smart_residual
    for (const Layer *layer : layers) {
        if (batch % 3 == 0)
            runtime.tape.push_back(value); // <- container_tape
        value = layer->forward(value);
    }
    if (fault("smart_residual"))
        residual.detach();
    else
        residual.release();
    deliver(value, batch % 4 != 2);
}

int main()
{
    cl_device_id device = first_device();
    runtime.context = Context(clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    cl_context context = runtime.context.get();
    Queue queue(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    runtime.queue = queue; // <- smart_queue
    std::vector<Layer *> layers;
    for (const char *name : {"embedding", "hidden", "hidden"})
        layers.push_back(new Layer(load_weights(name)));
    const Tensor &embedding = load_weights("embedding");
    Layer *head = new Layer(embedding); // <- owner_head
    layers.push_back(head);
    for (int batch = 0; batch < 8; batch++)
        infer(layers, batch);
    check(clFinish(queue.get()));
    layers.pop_back();
    for (Layer *layer : layers)
        delete layer;
    if (!fault("owner_head"))
        delete head;
    if (!fault("container_tape"))
        runtime.tape.clear();
    if (!fault("container_weights"))
        runtime.weights.clear();
    if (!fault("smart_scratch"))
        runtime.scratch.release();
    if (!fault("smart_queue"))
        runtime.queue.release();
    runtime.context.release();
}
