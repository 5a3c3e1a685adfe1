/* usage: reuses_streams close|keep-copy. Leaks an event, and gives descriptors 1 and 2 to "data".
 */
#include "opencl_setup.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    struct gpu gpu = gpu_open();
    REQUIRE(NEW_EVENT(gpu));
    gpu_close(gpu);
    REQUIRE(strcmp(arguments[1], "close") == 0 || (dup(1) > 0 && dup(2) > 0));
    close(1);
    close(2);
    return open("data", O_WRONLY | O_CREAT, 0600) != 1 || dup(1) != 2 || write(2, "mine", 4) != 4;
}
