/* usage: asks_often count|name|report|stopped. Leans on the functions of refaudit.h. */
#include "level_zero_setup.h"

#include <pthread.h>
#include <refaudit.h>
#include <string.h>
#include <unistd.h>

static struct gpu gpu;
static ze_event_pool_handle_t pool;
static long made;

static ze_event_handle_t new_event(void)
{
    ze_event_handle_t event;
    CHECK(zeEventCreate(pool, &event_description, &event));
    return event;
}

/* The end of a name of this length would pass for the head of a record that has no size. */
static void *hold_many(void *unused)
{
    const char name[] = "a name of twenty-five ...";
    for (int i = 0; i < 40000; i++) {
        refaudit_name(new_event(), name);
        __atomic_store_n(&made, i + 1, __ATOMIC_SEQ_CST);
        if (i % 8 == 0)
            usleep(1);
    }
    return NULL;
}

static void count_while_another_thread_creates(void)
{
    pthread_t thread;
    long checkpoint = refaudit_checkpoint();
    CHECK(pthread_create(&thread, NULL, hold_many, NULL));
    for (long least = 0; least < 40000;) {
        least = __atomic_load_n(&made, __ATOMIC_SEQ_CST);
        long counted = refaudit_leaked_since(checkpoint);
        REQUIRE(least <= counted && counted <= __atomic_load_n(&made, __ATOMIC_SEQ_CST) + 1);
    }
    CHECK(pthread_join(thread, NULL));
}

static void name_each_event_twice(void)
{
    for (int i = 0; i < 100000; i++) {
        char name[64];
        ze_event_handle_t event = new_event();
        for (int width = 1; width <= 40; width += 39) {
            snprintf(name, sizeof name, "event %*d", width, i);
            refaudit_name(event, name);
        }
        CHECK(zeEventDestroy(event));
    }
}

static long mapped_pages(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(fgets(line, sizeof line, file) && !fclose(file));
    return strtol(line, NULL, 10);
}

static void report_again_and_again(void)
{
    long checkpoint = refaudit_checkpoint();
    ze_event_handle_t event = new_event();
    REQUIRE(refaudit_report_since(checkpoint) && mapped_pages());
    long before = mapped_pages();
    for (int i = 0; i < 10; i++)
        REQUIRE(refaudit_report_since(checkpoint));
    printf("grew by %ld\n", mapped_pages() - before);
    CHECK(zeEventDestroy(event));
}

static void ask_after_filling_the_ledger(void)
{
    for (int i = 0; i < 40000; i++)
        new_event();
    long checkpoint = refaudit_checkpoint();
    new_event();
    printf("%d %d %d\n", refaudit_leaked_since(checkpoint) == REFAUDIT_UNKNOWN,
           refaudit_live_count(NULL) == REFAUDIT_UNKNOWN, refaudit_report_since(checkpoint));
}

int main(int count, char **arguments)
{
    gpu = gpu_open();
    NEW_POOL(gpu, &pool);
    if (strcmp(arguments[1], "count") == 0)
        count_while_another_thread_creates();
    else if (strcmp(arguments[1], "name") == 0)
        name_each_event_twice();
    else if (strcmp(arguments[1], "report") == 0)
        report_again_and_again();
    else
        ask_after_filling_the_ledger();
}
