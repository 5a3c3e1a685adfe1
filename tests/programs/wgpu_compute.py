"""Doubles numbers with wgpu-py, in new buffers each round. With `hoard`, it keeps every round's output buffer."""
import array
import sys

import wgpu

SHADER = """
@group(0) @binding(0) var<storage, read> given: array<i32>;
@group(0) @binding(1) var<storage, read_write> doubled: array<i32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) { doubled[id.x] = 2 * given[id.x]; }
"""
COUNT = 1 << 18
device = wgpu.gpu.request_adapter_sync().request_device_sync()
pipeline = device.create_compute_pipeline(
    layout="auto", compute={"module": device.create_shader_module(code=SHADER), "entry_point": "main"})
outputs = []


def double(numbers):
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
    given = device.create_buffer_with_data(data=numbers, usage=usage)
    doubled = device.create_buffer(size=given.size, usage=usage)  # <- fault
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=[
        {"binding": n, "resource": {"buffer": buffer}} for n, buffer in enumerate((given, doubled))])
    encoder = device.create_command_encoder()
    work = encoder.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, group)
    work.dispatch_workgroups(COUNT // 64)
    work.end()
    device.queue.submit([encoder.finish()])
    if "hoard" in sys.argv:
        outputs.append(doubled)
    return device.queue.read_buffer(doubled).cast("i")[-1]


print(device.adapter.info["backend_type"], sum(double(array.array("i", [n]) * COUNT) for n in range(300)))
