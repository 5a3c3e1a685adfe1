#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>

/* main.go exports these. */
void calledBack(void);
void calledFromThread(void);
void moveStack(void);

void call_back(void)
{
    calledBack();
}

cl_mem create_after_callback(cl_context context)
{
    moveStack();
    return clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL); /* <- in C */
}

static void *run_thread(void *unused)
{
    calledFromThread();
    return unused;
}

void call_from_thread(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, NULL) == 0)
        pthread_join(thread, NULL);
}
