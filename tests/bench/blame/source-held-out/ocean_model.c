/* Steps a tracer through a row of ocean basins, with halo exchange, gauges and checkpoints. */
#include "../source/common.h"

#define BASINS 3
#define STEPS 24
#define MAX_CHECKPOINTS 8

static const char *diffuse_source =
    "kernel void diffuse(global const float *in, global float *out) {"
    "    size_t i = get_global_id(0), n = get_global_size(0);"
    "    out[i] = 0.5f * in[i] + 0.25f * (in[(i + 1) % n] + in[(i + n - 1) % n]);"
    "}";

struct basin {
    cl_command_queue queue;
    cl_kernel diffuse;
    cl_mem tracer;
    cl_event stepped;
};

struct gauge {
    cl_command_queue queue;
    cl_mem field;
};

static cl_context context;
static cl_mem checkpoints[MAX_CHECKPOINTS];
static int checkpoint_count;
static cl_event timeline[STEPS];
static int timeline_length;

static cl_mem new_field(float level)
{
    float cells[BYTES / sizeof(float)];
    cl_int err;
    for (size_t i = 0; i < BYTES / sizeof(float); i++)
        cells[i] = level;
    cl_mem field = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, cells, &err);
    check(err);
    return field;
}

static void basin_init(struct basin *b, cl_command_queue queue, cl_kernel diffuse, float level)
{
    clRetainCommandQueue(queue); // <- owner_basin
    b->queue = queue;
    clRetainKernel(diffuse); // <- owner_basin
    b->diffuse = diffuse;
    b->tracer = new_field(level);
    b->stepped = NULL;
}

static void basin_fini(struct basin *b)
{
    clReleaseEvent(b->stepped);
    clReleaseMemObject(b->tracer);
    clReleaseKernel(b->diffuse);
    clReleaseCommandQueue(b->queue);
}

static void basin_step(struct basin *b)
{
    size_t cells = BYTES / sizeof(float);
    cl_mem next = new_field(0); // <- owner_basin
    cl_event done;

    check(clSetKernelArg(b->diffuse, 0, sizeof(cl_mem), &b->tracer));
    check(clSetKernelArg(b->diffuse, 1, sizeof(cl_mem), &next));
    clEnqueueNDRangeKernel(b->queue, b->diffuse, 1, 0, &cells, 0, 0, 0, &done); // <- owner_basin
    clReleaseMemObject(b->tracer);
    b->tracer = next;
    if (b->stepped)
        clReleaseEvent(b->stepped);
    b->stepped = done;
}

static int exchange_halo(struct basin *from, struct basin *to, bool strait_is_frozen)
{
    cl_mem source = from->tracer;
    cl_event ready = from->stepped;
    int ret = -1;

    clRetainMemObject(source);
    clRetainEvent(ready); // <- branch_frozen
    if (strait_is_frozen) {
        if (fault("branch_frozen"))
            goto out_source;
        goto out_event;
    }
    ret = clEnqueueCopyBuffer(to->queue, source, to->tracer, BYTES - 16, 0, 16, 1, &ready, NULL);
out_event:
    clReleaseEvent(ready);
out_source:
    clReleaseMemObject(source);
    return ret;
}

static struct gauge *gauge_open(const struct basin *b)
{
    struct gauge *g = malloc(sizeof(*g));
    *g = (struct gauge){b->queue, b->tracer};
    clRetainCommandQueue(g->queue); // <- owner_gauge
    clRetainMemObject(g->field);    // <- owner_gauge
    return g;
}

static void gauge_close(struct gauge *g)
{
    clReleaseMemObject(g->field);
    clReleaseCommandQueue(g->queue);
    free(g);
}

static void checkpoint(const struct basin *b)
{
    cl_mem copy = new_field(0); // <- branch_quota
    check(clEnqueueCopyBuffer(b->queue, b->tracer, copy, 0, 0, BYTES, 0, NULL, NULL));
    clRetainMemObject(copy); // <- container_checkpoints
    checkpoints[checkpoint_count++] = copy;
    if (checkpoint_count > 4) {
        clReleaseMemObject(checkpoints[--checkpoint_count]);
        if (fault("branch_quota"))
            return;
    }
    clReleaseMemObject(copy);
}

int main(void)
{
    cl_device_id device = first_device();
    struct basin basins[BASINS];
    float level;

    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &diffuse_source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    cl_kernel diffuse = clCreateKernel(program, "diffuse", NULL);
    for (int i = 0; i < BASINS; i++)
        basin_init(&basins[i], queue, diffuse, (float)i);
    clReleaseKernel(diffuse);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < BASINS; i++)
            basin_step(&basins[i]);
        for (int i = 0; i < BASINS; i++)
            exchange_halo(&basins[i], &basins[(i + 1) % BASINS], i == 1 && step % 12 < 3);
        clRetainEvent(basins[0].stepped); // <- container_timeline
        timeline[timeline_length++] = basins[0].stepped;
        if (step % 4 == 0)
            checkpoint(&basins[1]);
        if (step % 6 == 2) {
            struct gauge *g = gauge_open(&basins[2]);
            check(clEnqueueReadBuffer(g->queue, g->field, CL_TRUE, 0, 4, &level, 0, NULL, NULL));
            if (!fault("owner_gauge"))
                gauge_close(g);
        }
    }
    check(clFinish(queue));
    while (timeline_length && !fault("container_timeline"))
        clReleaseEvent(timeline[--timeline_length]);
    while (checkpoint_count && !fault("container_checkpoints"))
        clReleaseMemObject(checkpoints[--checkpoint_count]);
    for (int i = fault("owner_basin") ? 1 : 0; i < BASINS; i++)
        basin_fini(&basins[i]);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
