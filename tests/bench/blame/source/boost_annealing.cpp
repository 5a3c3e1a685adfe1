// Searches for a best state, with undo and checkpoints, with Boost.Compute.
#include "common.h"
#include <boost/compute/buffer.hpp>
#include <boost/compute/command_queue.hpp>
#include <boost/compute/kernel.hpp>
#include <boost/compute/program.hpp>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

namespace compute = boost::compute;

struct Mutator {
    compute::kernel kernel;
    compute::command_queue queue;

    compute::event run(const compute::buffer &state)
    {
        kernel.set_arg(0, state);
        return queue.enqueue_1d_range_kernel(kernel, 0, BYTES, 1);
    }
};

struct Checkpoint {
    compute::buffer state;
    compute::event written;

    Checkpoint(const compute::buffer &state, const compute::event &written)
        : state(state), written(written)
    {
    }
};

struct Session {
    std::vector<compute::buffer> undo;
    std::vector<std::function<void()>> at_end;
};

static Session *const session = new Session;

static compute::buffer clone(compute::command_queue &queue, const compute::buffer &state)
{
    compute::buffer copy(queue.get_context(), BYTES);
    queue.enqueue_copy_buffer(state, copy, 0, 0, BYTES);
    return copy;
}

static void validate(compute::buffer state, int step)
{
    if (state.size() != BYTES || step % 7 == 5)
        throw std::range_error("the state diverged");
}

static bool score(const compute::buffer &state, compute::event mutated, int step)
{
    auto *pinned = new compute::buffer(state); // <- branch_exception
    try {
        mutated.wait();
        validate(*pinned, step);
    } catch (const std::range_error &) {
        if (!fault("branch_exception"))
            delete pinned;
        return false;
    }
    delete pinned;
    return step % 3 != 1;
}

static void log_status(const compute::event &event, bool is_accepted)
{
    cl_event raw = event.get();
    check(clRetainEvent(raw)); // <- branch_rejected
    if (!is_accepted) {
        if (!fault("branch_rejected"))
            check(clReleaseEvent(raw));
        return;
    }
    compute::event adopted(raw, false);
    printf("status %d\n", adopted.status());
}

static void warm_up(const Mutator &mutator, const compute::buffer &state)
{
    auto *trial = new Mutator(mutator); // <- owner_trial
    trial->run(state).wait();
    if (!fault("owner_trial"))
        delete trial;
}

int main()
{
    compute::device device(first_device());
    compute::context context(device);
    compute::command_queue queue(context, device);
    auto program = compute::program::build_with_source(
        "kernel void mutate(global uchar *state) { state[get_global_id(0)] += 3; }", context);
    Mutator mutator{program.create_kernel("mutate"), queue};
    compute::buffer current(context, BYTES);
    warm_up(mutator, current);
    std::unique_ptr<Checkpoint> checkpoint;
    auto *best = new compute::buffer;
    for (int step = 0; step < 18; step++) {
        compute::buffer candidate = clone(queue, current);
        compute::event mutated = mutator.run(candidate);
        bool is_accepted = score(candidate, mutated, step);
        log_status(mutated, is_accepted);
        if (!is_accepted)
            continue;
        session->undo.push_back(current); // <- container_undo
        current = candidate;
        if (step % 4 == 2)
            *best = candidate; // <- owner_best
        if (step % 3 == 0) {
            if (fault("smart_checkpoint"))
                checkpoint.release();
            checkpoint.reset(new Checkpoint(current, mutated)); // <- smart_checkpoint
        }
        if (step % 2 == 0) {
            // GCC 12 gives a copy in this capture the last line of main, which no mark could match.
            compute::event pending = mutated; // <- container_hooks
            session->at_end.emplace_back([event = std::move(pending)] { event.wait(); });
        }
    }
    for (const auto &hook : session->at_end)
        hook();
    if (!fault("container_hooks"))
        session->at_end.clear();
    if (!fault("container_undo"))
        session->undo.clear();
    if (!fault("owner_best"))
        delete best;
}
