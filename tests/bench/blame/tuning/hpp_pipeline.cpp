// Pushes frames through a chain of stages, with a few frames in flight.
#include <CL/opencl.hpp>
#include <deque>
#include <map>
#include <numeric>

constexpr size_t N = 256, BYTES = N * sizeof(float);

struct Frame {
    cl::Buffer pixels;
    cl::Event ready;
};

class Stage
{
  public:
    Stage(cl::CommandQueue queue, const cl::Program &program, float gain)
        : queue(queue), kernel(program, "scale"), gain(gain)
    {
    }

    Frame apply(const Frame &in)
    {
        Frame out{cl::Buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, BYTES), {}};
        kernel.setArg(0, in.pixels);
        kernel.setArg(1, out.pixels);
        kernel.setArg(2, gain);
        std::vector<cl::Event> after{in.ready};
        queue.enqueueNDRangeKernel(kernel, cl::NullRange, N, cl::NullRange, &after, &out.ready);
        return out;
    }

  private:
    cl::CommandQueue queue;
    cl::Kernel kernel;
    float gain;
};

static Frame upload(cl::Context context, cl::CommandQueue &queue, float value)
{
    Frame frame;
    frame.pixels = cl::Buffer(context, CL_MEM_READ_WRITE, BYTES);
    queue.enqueueFillBuffer(frame.pixels, value, 0, BYTES, nullptr, &frame.ready);
    return frame;
}

static float total(cl::CommandQueue queue, Frame frame)
{
    std::vector<float> host(N);
    frame.ready.wait();
    queue.enqueueReadBuffer(frame.pixels, CL_TRUE, 0, BYTES, host.data());
    return std::accumulate(host.begin(), host.end(), 0.0f);
}

int main()
{
    cl::Context context(CL_DEVICE_TYPE_ALL);
    cl::CommandQueue queue(context);
    cl::Program program(context,
                        "kernel void scale(global float *a, global float *b, float k)"
                        "{ b[get_global_id(0)] = k * a[get_global_id(0)]; }",
                        true);
    std::vector<Stage> stages;
    for (float gain : {2.0f, 0.5f, 3.0f})
        stages.push_back(Stage(queue, program, gain));

    std::deque<Frame> in_flight;
    std::map<int, Frame> key_frames;
    float sum = 0;
    for (int i = 0; i < 30; i++) {
        Frame frame = upload(context, queue, 1);
        for (Stage &stage : stages)
            frame = stage.apply(frame);
        in_flight.push_back(frame);
        if (i % 2 == 0)
            key_frames[i % 8] = frame;
        if (in_flight.size() > 3) {
            sum += total(queue, in_flight.front());
            in_flight.pop_front();
        }
    }
    for (const auto &entry : key_frames)
        sum += total(queue, entry.second);
    queue.finish();
    return sum != 31 * 3 * N;
}
