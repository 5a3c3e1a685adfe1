/*
 * What a table cannot say. A quirk runs before its function's first effect, and again, with
 * call->forwarded set, after the last.
 */
#pragma once

struct call;

void opencl_image(struct call *call);
void opencl_image_with_properties(struct call *call);
void opencl_image_2d(struct call *call);
void opencl_image_3d(struct call *call);
void opencl_pipe(struct call *call);
void opencl_enqueue_free(struct call *call);
void opencl_link(struct call *call);
void opencl_set_argument(struct call *call);
void opencl_set_pointer_argument(struct call *call);
void opencl_launch(struct call *call);

void level_zero_physical_memory(struct call *call);

void cuda_look_up(struct call *call);
void cuda_retain_primary(struct call *call);
void cuda_release_primary(struct call *call);

void unified_runtime_start(struct call *call);
void unified_runtime_stop(struct call *call);
void unified_runtime_release_adapter(struct call *call);

void hsa_start(struct call *call);
void hsa_stop(struct call *call);

void ends_in_bulk(struct call *call);
void pitched_allocation(struct call *call);
