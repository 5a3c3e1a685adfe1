/* With -DLIBRARY, what ROCm 7 has added to HSA; otherwise a program that forgets one of each. */
#include "libraries.h"

int hsa_amd_counted_queue_acquire(uint64_t agent, int type, int priority, void *callback,
                                  void *data, uint64_t flags, void **queue);
int hsa_amd_counted_queue_release(void *queue);
int hsa_ext_image_create_v2(uint64_t agent, void *shape, void *data, int access, void **image);
int hsa_ext_image_destroy_v2(uint64_t agent, void *image);

#ifdef LIBRARY
int hsa_init(void)
{
    return 0;
}

int hsa_amd_counted_queue_acquire(uint64_t agent, int type, int priority, void *callback,
                                  void *data, uint64_t flags, void **queue)
{
    return !(*queue = malloc(16));
}

int hsa_amd_counted_queue_release(void *queue)
{
    free(queue);
    return 0;
}

int hsa_ext_image_create_v2(uint64_t agent, void *shape, void *data, int access, void **image)
{
    return !(*image = malloc(16));
}

int hsa_ext_image_destroy_v2(uint64_t agent, void *image)
{
    free(image);
    return 0;
}
#else
int main(void)
{
    void *made;
    CHECK(hsa_amd_counted_queue_acquire(1, 0, 0, NULL, NULL, 0, &made)); // <- hsa_queue
    UNDO(hsa_amd_counted_queue_release(made));
    CHECK(hsa_ext_image_create_v2(1, NULL, NULL, 0, &made)); // <- hsa_ext_image
    UNDO(hsa_ext_image_destroy_v2(1, made));
}
#endif
