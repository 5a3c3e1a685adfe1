#include "opencl_setup.h"

#include <refaudit_gtest.hpp>

struct Events : testing::Test {
    struct gpu gpu = gpu_open();
    ~Events() override
    {
        gpu_close(gpu);
    }
};

TEST_F(Events, Before)
{
    EXPECT_EQ(clReleaseEvent(NEW_EVENT(gpu)), CL_SUCCESS);
}

TEST_F(Events, Leaks)
{
    EXPECT_NE(NEW_EVENT(gpu), nullptr); // <- fault
}

TEST_F(Events, After)
{
    EXPECT_EQ(clReleaseEvent(NEW_EVENT(gpu)), CL_SUCCESS);
}
