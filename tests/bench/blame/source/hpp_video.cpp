// Passes video frames through a filter and an encoder, with opencl.hpp.
#include "common.h"
#include <CL/opencl.hpp>
#include <deque>
#include <map>
#include <memory>

struct Frame {
    cl::Buffer pixels;
    cl::Event ready;
};

struct Filter {
    virtual ~Filter() = default;
    virtual void apply(Frame &frame) = 0;
};

class Ghosting : public Filter
{
  public:
    explicit Ghosting(const cl::CommandQueue &queue) : queue(queue) // <- owner_filter
    {
    }

    void apply(Frame &frame) override
    {
        if (previous())
            queue.enqueueCopyBuffer(previous, frame.pixels, 0, 0, BYTES / 2);
        previous = frame.pixels; // <- owner_filter
    }

  private:
    cl::CommandQueue queue;
    cl::Buffer previous;
};

class Encoder
{
  public:
    explicit Encoder(const cl::CommandQueue &queue) : queue(queue)
    {
    }

    void submit(const Frame &frame, int number)
    {
        auto *packet = new Frame(frame); // <- branch_late container_packets
        bool is_late = number % 6 == 4;
        if (is_late) {
            if (!fault("branch_late"))
                delete packet;
            return;
        }
        packets.push_back(packet);
        if (packets.size() > 3)
            write_oldest();
    }

    void flush()
    {
        while (!packets.empty())
            write_oldest();
    }

  private:
    void write_oldest()
    {
        char bytes[BYTES];
        std::vector<cl::Event> after{packets.front()->ready};
        queue.enqueueReadBuffer(packets.front()->pixels, CL_TRUE, 0, BYTES, bytes, &after);
        delete packets.front();
        packets.pop_front();
    }

    cl::CommandQueue queue;
    std::deque<Frame *> packets;
};

// Never destroyed, so that no handle is released after the driver has shut down.
static std::map<int, cl::Buffer> &key_frames()
{
    static auto *frames = new std::map<int, cl::Buffer>;
    return *frames;
}

struct Subtitle {
    cl::Buffer background;
    std::shared_ptr<Subtitle> previous, next;
};

static Frame capture(const cl::CommandQueue &queue, int number)
{
    Frame frame;
    frame.pixels = cl::Buffer(queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, BYTES);
    queue.enqueueFillBuffer(frame.pixels, number, 0, BYTES, nullptr, &frame.ready);
    return frame;
}

static void show_subtitles(const Frame &frame)
{
    auto first = std::make_shared<Subtitle>(), second = std::make_shared<Subtitle>();
    first->background = frame.pixels; // <- owner_cycle
    first->next = second;
    second->previous = first;
    frame.ready.wait();
    if (!fault("owner_cycle"))
        second->previous.reset();
}

static void preview(const Frame &frame)
{
    auto shown = std::make_unique<cl::Event>(frame.ready); // <- smart_preview
    shown->wait();
    if (fault("smart_preview"))
        shown.release();
    else
        shown.reset();
}

static void save_poster(const cl::CommandQueue &queue, Encoder &encoder)
{
    auto poster = std::make_unique<Frame>(capture(queue, 0)); // <- smart_poster
    encoder.submit(*poster, 0);
    preview(*poster);
    if (fault("smart_poster"))
        poster.release();
}

int main()
{
    cl::Device device(first_device());
    cl::Context context(device);
    cl::CommandQueue queue(context, device);
    Filter *filter = new Ghosting(queue);
    Encoder encoder(queue);
    save_poster(queue, encoder);
    for (int number = 0; number < 20; number++) {
        Frame frame = capture(queue, number);
        filter->apply(frame);
        if (number % 5 == 0)
            key_frames()[number] = frame.pixels; // <- container_key_frames
        encoder.submit(frame, number);
        if (number % 8 == 2)
            show_subtitles(frame);
        if (number % 2)
            preview(frame);
    }
    if (!fault("container_packets"))
        encoder.flush();
    queue.finish();
    if (!fault("container_key_frames"))
        key_frames().clear();
    if (!fault("owner_filter"))
        delete filter;
}
