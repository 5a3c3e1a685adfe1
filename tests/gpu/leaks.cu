// Leaks 5 events, a stream and an allocation, unless its argument is "repaired". "loop" times
// events.
#include <chrono>
#include <cstdio>
#include <cstring>

__global__ void fill(int *numbers)
{
    numbers[threadIdx.x] = threadIdx.x;
}

// One batch for each line of input, so that two processes can take turns.
static void time_events()
{
    const int rounds = 3000;
    while (getchar() != EOF) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < rounds; i++) {
            cudaEvent_t event;
            cudaEventCreate(&event);
            cudaEventDestroy(event);
        }
        std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
        printf("ns %f\n", time.count() / rounds);
        fflush(stdout);
    }
}

int main(int count, char **arguments)
{
    if (strcmp(arguments[1], "loop") == 0)
        return time_events(), 0;
    cudaStream_t stream;
    cudaEvent_t events[5];
    int *numbers;
    cudaStreamCreate(&stream);  // <- stream
    cudaMalloc(&numbers, 4096); // <- memory
    fill<<<1, 32, 0, stream>>>(numbers);
    for (cudaEvent_t &event : events) {
        cudaEventCreate(&event); // <- events
        cudaEventRecord(event, stream);
    }
    cudaStreamSynchronize(stream);
    if (strcmp(arguments[1], "repaired") == 0) {
        for (cudaEvent_t event : events)
            cudaEventDestroy(event);
        cudaFree(numbers);
        cudaStreamDestroy(stream);
    }
    int status = cudaGetLastError();
    return count > 2 ? cudaDeviceReset() : status;
}
