/* Keeps each step's result until the device is full, unless it has an argument. */
#include <vector>

int main(int count, char **)
{
    std::vector<void *> results;
    void *result;
    for (int step = 0; step < 1000; step++) {
        if (cudaMalloc(&result, 1 << 30) != cudaSuccess) // <- fault
            break;
        if (count > 1)
            cudaFree(result);
        else
            results.push_back(result);
    }
    for (void *kept : results)
        cudaFree(kept);
}
