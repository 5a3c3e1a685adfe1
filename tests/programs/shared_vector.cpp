// The allocator maps what it allocates, and frees it with no unmap. That is how it is meant to be
// used.
#define CL_HPP_TARGET_OPENCL_VERSION 200
#include <CL/opencl.hpp>

int main()
{
    for (int i = 0; i < 3; i++) {
        cl::coarse_svm_vector<int> numbers(64, i);
        cl::unmapSVM(numbers);
        cl::mapSVM(numbers);
    }
}
