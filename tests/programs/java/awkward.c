/* The native methods of Awkward.java. It is built without lines, as a binding from a package is. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <jni.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static cl_context context;
static int releases;

#define MAKE_BUFFER(size)                                                             \
    do {                                                                              \
        cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL); \
        if (releases)                                                                 \
            clReleaseMemObject(buffer);                                               \
    } while (0)

void Java_Awkward_start(JNIEnv *java, jclass class, jboolean should_release)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    releases = should_release;
}

void Java_Awkward_finish(JNIEnv *java, jclass class)
{
    clReleaseContext(context);
}

void Java_Awkward_plain(JNIEnv *java, jclass class)
{
    MAKE_BUFFER(64);
}

void Java_Awkward_inCriticalRegion(JNIEnv *java, jclass class, jbyteArray array)
{
    void *bytes = (*java)->GetPrimitiveArrayCritical(java, array, NULL);
    MAKE_BUFFER(64);
    (*java)->ReleasePrimitiveArrayCritical(java, array, bytes, 0);
}

void Java_Awkward_withPendingException(JNIEnv *java, jclass class)
{
    (*java)->ThrowNew(java, (*java)->FindClass(java, "java/lang/IllegalStateException"),
                      "still pending");
    MAKE_BUFFER(64);
}

void Java_Awkward_nearEndOfStack(JNIEnv *java, jclass class)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    volatile char filler[(char *)&size - (char *)lowest - (48 << 10)];
    filler[0] = 0;
    MAKE_BUFFER(64);
}

static void *make_and_release(void *unused)
{
    clReleaseMemObject(clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL));
    return unused;
}

void Java_Awkward_onNativeThread(JNIEnv *java, jclass class)
{
    pthread_t thread;
    pthread_create(&thread, NULL, make_and_release, NULL);
    pthread_join(thread, NULL);
}

static void run_fiber(void)
{
    make_and_release(NULL);
}

void Java_Awkward_onOtherStack(JNIEnv *java, jclass class)
{
    static char stack[64 << 10];
    ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &caller;
    makecontext(&fiber, run_fiber, 0);
    swapcontext(&caller, &fiber);
}

void Java_Awkward_inForkedChild(JNIEnv *java, jclass class)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        make_and_release(NULL);
        _exit(0);
    }
    if (waitpid(child, &status, 0) != child || status != 0)
        abort();
}

/* As a library does that keeps a buffer of its own for later calls. */
static cl_mem scratch;

static void prepare_scratch(void)
{
    scratch = clCreateBuffer(context, CL_MEM_READ_WRITE, 128, NULL, NULL);
}

void Java_Awkward_throughLibrary(JNIEnv *java, jclass class)
{
    prepare_scratch();
}
