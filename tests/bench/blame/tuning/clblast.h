/* The few routines used here, so that the library alone will do, without its development package.
 */
#pragma once
#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

int CLBlastSaxpy(size_t n, float alpha, cl_mem x, size_t x_offset, size_t x_step, cl_mem y,
                 size_t y_offset, size_t y_step, cl_command_queue *queue, cl_event *event);
int CLBlastSdot(size_t n, cl_mem dot, size_t dot_offset, cl_mem x, size_t x_offset, size_t x_step,
                cl_mem y, size_t y_offset, size_t y_step, cl_command_queue *queue, cl_event *event);
int CLBlastClearCache(void);

#ifdef __cplusplus
}
#endif
