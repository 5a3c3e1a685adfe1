"""Doubles a buffer in chunks on two queues, with plain kernels and events."""
import numpy
import pyopencl as cl

SOURCE = "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }"
CHUNK = 256


class Worker:
    def __init__(self, program):
        self.queue = cl.CommandQueue(program.context)
        self.kernel = program.twice

    def submit(self, values):
        buffer = cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, values.nbytes)
        written = cl.enqueue_copy(self.queue, buffer, values, is_blocking=False)
        return buffer, self.kernel(self.queue, values.shape, None, buffer, wait_for=[written])


def collect(buffer, event):
    values = numpy.empty(CHUNK, numpy.int32)
    cl.enqueue_copy(event.command_queue, values, buffer, wait_for=[event])
    return values.sum()


def main():
    program = cl.Program(cl.Context(cl.get_platforms()[0].get_devices()), SOURCE).build()
    workers = [Worker(program) for _ in range(2)]
    pending = [workers[i % 2].submit(numpy.ones(CHUNK, numpy.int32)) for i in range(16)]
    assert sum(collect(*job) for job in pending) == 16 * 2 * CHUNK


main()
