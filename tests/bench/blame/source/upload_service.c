/* Uploads blocks in order, while a second thread waits for each and writes a receipt. */
#include "common.h"
#include <pthread.h>
#include <unistd.h>

enum {
    BLOCKS = 24,
    BATCH = 4
};

struct receipt {
    cl_event uploaded;
    cl_mem block;
    int number;
};

struct stream {
    cl_context context;
    cl_command_queue queue;
    cl_event last;
};

struct event_list {
    cl_event events[BLOCKS];
    cl_uint count;
};

static struct event_list trace;
static int receipts[2];

static void list_add(struct event_list *list, cl_event event)
{
    list->events[list->count++] = event;
    check(clRetainEvent(event));
}

static void list_clear(struct event_list *list)
{
    while (list->count)
        check(clReleaseEvent(list->events[--list->count]));
}

static void stream_init(struct stream *stream, cl_context context, cl_command_queue queue)
{
    *stream = (struct stream){context, queue, NULL};
    check(clRetainContext(context));    /* <- owner_stream */
    check(clRetainCommandQueue(queue)); /* <- owner_stream */
}

static void stream_advance(struct stream *stream, cl_event event)
{
    if (stream->last)
        check(clReleaseEvent(stream->last));
    check(clRetainEvent(event)); /* <- owner_stream branch_restart */
    stream->last = event;
}

static void stream_restart(struct stream *stream)
{
    check(clFinish(stream->queue));
    if (stream->last && !fault("branch_restart"))
        check(clReleaseEvent(stream->last));
    stream->last = NULL;
}

static void stream_finish(struct stream *stream)
{
    if (stream->last)
        check(clReleaseEvent(stream->last));
    check(clReleaseCommandQueue(stream->queue));
    check(clReleaseContext(stream->context));
}

static void post_receipt(int number, cl_mem block, cl_event uploaded)
{
    struct receipt receipt = {uploaded, block, number};
    check(clRetainEvent(uploaded));  /* <- owner_receipt */
    check(clRetainMemObject(block)); /* <- owner_receipt branch_unverified */
    if (write(receipts[1], &receipt, sizeof receipt) != sizeof receipt)
        abort();
}

static void receipt_destroy(const struct receipt *receipt)
{
    check(clReleaseEvent(receipt->uploaded));
    check(clReleaseMemObject(receipt->block));
}

static void *write_receipts(void *unused)
{
    struct receipt receipt;
    while (read(receipts[0], &receipt, sizeof receipt) == sizeof receipt) {
        bool is_cancelled = receipt.number % 11 == 10;
        if (is_cancelled) {
            if (!fault("owner_receipt"))
                receipt_destroy(&receipt);
            continue;
        }
        check(clWaitForEvents(1, &receipt.uploaded));
        check(clReleaseEvent(receipt.uploaded));
        if (receipt.number % 3 == 0) {
            size_t size;
            check(clGetMemObjectInfo(receipt.block, CL_MEM_SIZE, sizeof size, &size, NULL));
            printf("block %d has %zu bytes\n", receipt.number, size);
            check(clReleaseMemObject(receipt.block));
        } else if (!fault("branch_unverified")) {
            check(clReleaseMemObject(receipt.block));
        }
    }
    return unused;
}

static cl_event send_block(const struct stream *stream, cl_mem block)
{
    static const char data[BYTES];
    cl_event event;
    check(clEnqueueWriteBuffer(stream->queue, block, CL_FALSE, 0, BYTES, data, stream->last != NULL,
                               stream->last ? &stream->last : NULL, &event));
    return event;
}

static void upload(struct stream *stream, struct event_list *batch, int number)
{
    cl_mem block = clCreateBuffer(stream->context, CL_MEM_READ_ONLY, BYTES, NULL, NULL);
    cl_event uploaded = send_block(stream, block); /* <- branch_urgent */
    stream_advance(stream, uploaded);
    post_receipt(number, block, uploaded);
    check(clReleaseMemObject(block));
    if (number % 2)
        list_add(&trace, uploaded); /* <- container_trace */
    bool is_urgent = number % 7 == 3;
    if (is_urgent) {
        check(clWaitForEvents(1, &uploaded));
        if (!fault("branch_urgent"))
            check(clReleaseEvent(uploaded));
        return;
    }
    list_add(batch, uploaded); /* <- container_last_batch */
    check(clReleaseEvent(uploaded));
}

int main(void)
{
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    pthread_t writer;
    if (pipe(receipts) || pthread_create(&writer, NULL, write_receipts, NULL))
        abort();
    struct stream stream;
    struct event_list batch = {.count = 0};
    stream_init(&stream, context, queue);
    for (int number = 0; number < BLOCKS; number++) {
        if (number % 10 == 9)
            stream_restart(&stream);
        if (batch.count == BATCH) {
            check(clWaitForEvents(batch.count, batch.events));
            list_clear(&batch);
        }
        upload(&stream, &batch, number);
    }
    check(clFinish(queue));
    close(receipts[1]);
    pthread_join(writer, NULL);
    if (!fault("container_last_batch"))
        list_clear(&batch);
    if (!fault("container_trace"))
        list_clear(&trace);
    if (!fault("owner_stream"))
        stream_finish(&stream);
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
    return 0;
}
