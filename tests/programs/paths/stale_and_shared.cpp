// usage: stale_and_shared SHAPE. Holders that a search of memory alone would name wrongly.
#include "opencl_setup.h"

#include <deque>
#include <memory>
#include <string>
#include <vector>

struct Tile {
    cl_mem pixels = nullptr;
    cl_event drawn = nullptr;
    std::shared_ptr<Tile> neighbour;

    ~Tile()
    {
        clReleaseMemObject(pixels);
    }
};

struct Canvas {
    std::vector<std::unique_ptr<Tile>> tiles;
    virtual ~Canvas() = default;
};

struct gpu gpu;
Tile *a_recent_tile;
cl_event first, second;
std::vector<cl_mem> scratch;
std::deque<cl_mem> waiting;
Canvas *canvas;

static cl_event new_event()
{
    return NEW_EVENT(gpu);
}

static cl_mem new_buffer()
{
    return NEW_BUFFER(gpu, 64);
}

static void paint(Canvas &target, int count)
{
    while (count--) {
        target.tiles.push_back(std::make_unique<Tile>());
        target.tiles.back()->pixels = new_buffer();
    }
}

static void run(const std::string &shape)
{
    if (shape == "two_globals")
        for (cl_event *slot : {&first, &second})
            *slot = new_event();
    for (int i = 0; i < 200 && shape == "cleared"; i++)
        scratch.push_back(new_buffer());
    scratch.clear();
    for (int i = 0; i < 200 && shape == "popped"; i++)
        waiting.push_back(new_buffer());
    while (waiting.size() > 190)
        waiting.pop_front();
    if (shape == "borrowed" || shape == "many" || shape == "lost_owner") {
        paint(*(canvas = new Canvas), shape == "many" ? 50000 : 1);
        a_recent_tile = canvas->tiles.back().get();
    }
    if (shape == "lost_owner")
        canvas = nullptr;
    if (shape == "cycle") {
        auto tile = std::make_shared<Tile>();
        tile->neighbour = tile;
        tile->pixels = new_buffer();
        tile->drawn = new_event();
    }
}

int main(int count, char **arguments)
{
    gpu = gpu_open();
    Canvas sketch;
    if (arguments[1] == std::string("local"))
        paint(sketch, 1200);
    run(arguments[1]);
    gpu_close(gpu);
}
