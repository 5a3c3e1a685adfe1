/* A stream and its command group count references to each other, so neither count reaches zero. */
#include "opencl_setup.h"

struct group {
    int references;
    struct stream *streams[2];
};

struct stream {
    int references;
    struct group *group;
    cl_mem buffer;
};

static void stream_drop(struct stream *stream)
{
    if (--stream->references == 0) {
        CHECK(clReleaseMemObject(stream->buffer));
        free(stream);
    }
}

static void group_drop(struct group *group)
{
    if (--group->references == 0) {
        for (int i = 0; i < 2; i++)
            stream_drop(group->streams[i]);
        free(group);
    }
}

static void submit(struct gpu gpu)
{
    struct group *group = calloc(1, sizeof *group);
    REQUIRE(group);
    group->references = 1;
    for (int i = 0; i < 2; i++) {
        struct stream *stream = calloc(1, sizeof *stream);
        REQUIRE(stream);
        stream->references = 1;
        stream->buffer = NEW_BUFFER(gpu, 256); // <- fault
        stream->group = group;
        group->references += REPAIRED ? 0 : 1;
        group->streams[i] = stream;
    }
    group_drop(group);
}

int main(void)
{
    struct gpu gpu = gpu_open();
    for (int i = 0; i < 5; i++)
        submit(gpu);
    gpu_close(gpu);
}
