// Fails each GoogleTest case that leaks a GPU handle. Include it in any file of the test program.
#ifndef REFAUDIT_GTEST_HPP
#define REFAUDIT_GTEST_HPP

#include "refaudit.h"

#include <gtest/gtest.h>

namespace refaudit
{

class LeakListener : public testing::EmptyTestEventListener
{
  public:
    static bool install()
    {
        static const bool once =
            (testing::UnitTest::GetInstance()->listeners().Append(new LeakListener), true);
        return once;
    }

    void OnTestStart(const testing::TestInfo &) override
    {
        checkpoint = refaudit_checkpoint();
    }

    // A test that has failed may have left before its clean-up.
    void OnTestEnd(const testing::TestInfo &test) override
    {
        if (test.result()->Passed() && refaudit_report_since(checkpoint))
            ADD_FAILURE_AT(test.file(), test.line())
                << "this test leaked GPU handles; see the report above";
    }

  private:
    long checkpoint = 0;
};

static const bool leak_listener_is_installed = LeakListener::install();

} // namespace refaudit

#endif
