/*
 * usage: caches_descriptors keeps|clears|loses
 * With LIBRARY, a framework that makes a plan for each new shape, as PyTorch does.
 */
#include <string.h>

enum {
    SHAPES = 1500
};

void convolve(int shape, int keeps_plan), clear_plans(void);

#ifdef LIBRARY
int cudnnBackendCreateDescriptor(int, void **), cudnnBackendDestroyDescriptor(void *);

static void *plans[SHAPES];

void convolve(int shape, int keeps_plan)
{
    void *arguments, *plan;
    cudnnBackendCreateDescriptor(0, keeps_plan ? &plans[shape] : &plan);
    cudnnBackendCreateDescriptor(0, &arguments);
    cudnnBackendDestroyDescriptor(arguments);
}

void clear_plans(void)
{
    for (int shape = 0; shape < SHAPES; shape++)
        cudnnBackendDestroyDescriptor(plans[shape]);
}
#else
int main(int count, char **arguments)
{
    for (int shape = 0; shape < SHAPES; shape++)
        convolve(shape, strcmp(arguments[1], "loses") != 0);
    if (strcmp(arguments[1], "clears") == 0)
        clear_plans();
}
#endif
