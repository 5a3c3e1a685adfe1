import numpy
import pyopencl
import pyopencl.array

context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
queue = pyopencl.CommandQueue(context)
values = pyopencl.array.to_device(queue, numpy.arange(1000, dtype=numpy.float32))
for _ in range(20):
    values = values * 0.5 + 1
print(pyopencl.array.sum(values).get(), values.queue.context.devices[0].type)
