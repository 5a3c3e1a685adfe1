// Leaks through Khronos's C++ header and the standard library.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>
#include <memory>

namespace solver
{
template <typename T> struct Cache {
    void grow(const cl::Context &context)
    {
        (void)std::make_unique<cl::UserEvent>(context).release(); // <- fault
    }
};
} // namespace solver

int main()
{
    solver::Cache<int>().grow(cl::Context(CL_DEVICE_TYPE_ALL));
}
