/*
 * A sub-buffer keeps its buffer alive, and an SVM block and an image hold their own bytes.
 * finds: leak 1 cl_svm at svm bytes=8192
 * finds: leak 1 cl_mem at image bytes=512
 * finds: leak 1 cl_mem at part pins=cl_mem:1,cl_context:1
 */
#include "opencl_setup.h"

int main(void)
{
    struct gpu gpu = gpu_open();
    const cl_buffer_region region = {0, 128};
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, 16, 8};
    cl_mem whole = NEW_BUFFER(gpu, 4096);
    cl_mem part =
        clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL); // <- part
    cl_mem image = clCreateImage(gpu.context, 0, &format, &shape, NULL, NULL);    // <- image
    void *shared = clSVMAlloc(gpu.context, CL_MEM_READ_WRITE, 8192, 0);           // <- svm
    CHECK(clReleaseMemObject(whole));
    if (REPAIRED) {
        CHECK(clReleaseMemObject(part));
        CHECK(clReleaseMemObject(image));
        CHECK(clEnqueueSVMFree(gpu.queue, 1, &shared, NULL, NULL, 0, NULL, NULL));
    }
    gpu_close(gpu);
}
