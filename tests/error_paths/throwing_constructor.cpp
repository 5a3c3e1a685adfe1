/*
 * No destructor runs for an object whose constructor throws. The twin is all RAII.
 * finds: leak 1 at first if second
 */
#include "any_api.h"

#include <stdexcept>

struct Owner {
    buffer handle = nullptr;
    ~Owner()
    {
        if (REPAIRED && handle)
            DROP(handle);
    }
};

struct Layer {
    Owner weights, biases;
    Layer()
    {
        if (MAKE(&weights.handle)) // <- first
            throw std::runtime_error("no room for weights");
        if (MAKE(&biases.handle)) // <- second
            throw std::runtime_error("no room for biases");
    }
    ~Layer()
    {
        if (!REPAIRED)
            DROP(weights.handle), DROP(biases.handle);
    }
};

static void work()
{
    try {
        Layer layer;
    } catch (const std::runtime_error &error) {
        puts(error.what());
    }
}

MAIN(work())
