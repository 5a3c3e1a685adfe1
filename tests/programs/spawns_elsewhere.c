/* usage: spawns_elsewhere FOLDER COMMAND ARGUMENT. Starts it there, with an empty environment. */
#include "check.h"

#include <spawn.h>
#include <sys/wait.h>

int main(int count, char **arguments)
{
    pid_t child;
    posix_spawn_file_actions_t actions;
    CHECK(posix_spawn_file_actions_init(&actions) ||
          posix_spawn_file_actions_addchdir_np(&actions, arguments[1]));
    CHECK(posix_spawnp(&child, arguments[2], &actions, NULL, arguments + 2, (char *[]){NULL}));
    REQUIRE(waitpid(child, NULL, 0) == child);
}
