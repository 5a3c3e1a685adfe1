// Updates layers that share weights, with CLBlast under opencl.hpp.
#include "clblast.h"

#include <CL/opencl.hpp>
#include <unordered_map>

constexpr size_t N = 64, BYTES = N * sizeof(float);

struct Layer {
    cl::CommandQueue queue;
    cl::Buffer weights;
    cl::Event updated;
};

static cl::Buffer filled(const cl::CommandQueue &queue, float value)
{
    cl::Buffer buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, BYTES);
    queue.enqueueFillBuffer(buffer, value, 0, BYTES);
    return buffer;
}

static cl::Event axpy(cl::CommandQueue queue, float alpha, cl::Buffer x, cl::Buffer y)
{
    cl::Event done;
    if (CLBlastSaxpy(N, alpha, x(), 0, 1, y(), 0, 1, &queue(), &done()))
        throw std::runtime_error("axpy failed");
    return done;
}

static void train(std::vector<Layer> &layers, std::unordered_map<int, cl::Buffer> &gradients,
                  int batch)
{
    std::vector<cl::Event> updates;
    for (Layer &layer : layers) {
        cl::Buffer gradient = filled(layer.queue, 1);
        layer.updated = axpy(layer.queue, 0.5f, gradient, layer.weights);
        updates.push_back(layer.updated);
        gradients[batch % 4] = gradient;
    }
    cl::WaitForEvents(updates);
}

int main()
{
    cl::Context context(CL_DEVICE_TYPE_ALL);
    cl::CommandQueue queue(context);
    cl::Buffer tied = filled(queue, 0);
    std::vector<Layer> layers{{queue, tied, {}}, {queue, filled(queue, 0), {}}, {queue, tied, {}}};
    std::vector<Layer> checkpoint;
    std::unordered_map<int, cl::Buffer> gradients;
    for (int batch = 0; batch < 16; batch++) {
        train(layers, gradients, batch);
        if (batch % 3 == 0)
            checkpoint = layers;
    }
    float first;
    queue.enqueueReadBuffer(tied, CL_TRUE, 0, sizeof first, &first);
    CLBlastClearCache();
    return first != 16;
}
