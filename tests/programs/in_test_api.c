/* Prints what refaudit.h says at each step. */
#include "opencl_setup.h"

#include <refaudit.h>

int main(void)
{
    long start = refaudit_checkpoint();
    struct gpu gpu = gpu_open();
    long opened = refaudit_checkpoint();
    refaudit_ignore(NEW_BUFFER(gpu, 8));
    refaudit_ignore_begin();
    REQUIRE(NEW_EVENT(gpu));
    refaudit_ignore_end();
    printf("%d %d ", refaudit_is_active(), refaudit_report_since(opened));
    refaudit_name(NEW_EVENT(gpu), "upload done"); // <- fault
    printf("%ld %ld %ld %ld %ld %d\n", refaudit_leaked_since(start), refaudit_leaked_since(opened),
           refaudit_live_count("cl_event"), refaudit_live_count(NULL),
           refaudit_live_count("nonsense"), refaudit_report_since(opened));
    gpu_close(gpu);
}
