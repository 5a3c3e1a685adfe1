// Faults whose handles are held through the classes of ViennaCL. truths.py says who owns each.
#define CL_TARGET_OPENCL_VERSION 120
#define VIENNACL_WITH_OPENCL
#include <viennacl/backend/memory.hpp>
#include <viennacl/ocl/backend.hpp>
#include <viennacl/scalar.hpp>
#include <viennacl/vector.hpp>

#include <list>
#include <map>
#include <memory>

using Vector = viennacl::vector<float>;

struct Level {
    viennacl::backend::mem_handle workspace;
};

struct Solver {
    std::vector<std::unique_ptr<Vector>> basis;
    std::list<viennacl::scalar<float>> residuals;
    std::map<int, Level> levels;
    viennacl::ocl::context device_state;
};

struct System;

struct Preconditioner {
    std::shared_ptr<System> system;
    Vector diagonal{16};
};

struct System {
    std::shared_ptr<Preconditioner> preconditioner;
};

struct Monitor {
    virtual ~Monitor() = default;
    Vector guess{16};
};

Solver *solver;
Vector *newest_vector;
Monitor *volatile attached_monitor;

static const char SOURCE[] = "kernel void clear(global int *out) { *out = 0; }";

static void fill_solver()
{
    for (int i = 0; i < 3; i++)
        solver->basis.push_back(std::make_unique<Vector>(16)); // <- basis
    newest_vector = solver->basis.back().get();
    for (int i = 0; i < 3; i++)
        solver->residuals.emplace_back(1.0f); // <- scalars
    for (int i = 0; i < 2; i++) {
        Level &level = solver->levels[i];
        viennacl::backend::memory_create(level.workspace, 64, viennacl::context()); // <- levels
    }
    viennacl::ocl::context &state = solver->device_state;
    state.init();
    for (int i = 0; i < 3; i++)
        state.add_queue(state.current_device()); // <- queues
    state.add_program(SOURCE, "clear");          // <- program cache
}

static void lose_owners()
{
    auto system = std::make_shared<System>();
    system->preconditioner = std::make_shared<Preconditioner>(); // <- cycle
    system->preconditioner->system = system;
    attached_monitor = new Monitor; // <- lost monitor
    attached_monitor = nullptr;
}

int main()
{
    Vector compiles_the_kernels(16);
    solver = new Solver;
    lose_owners();
    fill_solver();
    viennacl::backend::finish();
    viennacl::ocl::context &shared = viennacl::ocl::current_context();
    for (int i = 0; i < 3000; i++)
        shared.add_queue(shared.current_device()); // <- queue for each request
}
