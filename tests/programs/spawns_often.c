/* usage: spawns_often DESCRIPTORS. Prints the median time to spawn and wait for a child, in us. */
#include "check.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 301
};

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(int count, char **arguments)
{
    rlim_t descriptors = strtoul(arguments[1], NULL, 10);
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors + 100, descriptors + 100}));
    for (rlim_t i = 0; i < descriptors; i++)
        REQUIRE(open("/dev/null", O_RDONLY) >= 0);
    double times[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        pid_t child;
        times[i] = -now_us();
        CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ));
        REQUIRE(waitpid(child, NULL, 0) == child);
        times[i] += now_us();
    }
    qsort(times, ROUNDS, sizeof *times, compare);
    printf("%.0f\n", times[ROUNDS / 2]);
}
