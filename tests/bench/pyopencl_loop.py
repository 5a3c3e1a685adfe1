"""usage: pyopencl_loop.py enqueue|arrays SECONDS. Prints the time of one pass, in ns."""
import sys
import time

import numpy
import pyopencl
import pyopencl.array

context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
queue = pyopencl.CommandQueue(context)
values = pyopencl.array.to_device(queue, numpy.arange(1 << 18, dtype=numpy.float32))
zero = numpy.int32(0)


def enqueue():
    pyopencl.enqueue_fill_buffer(queue, values.data, zero, 0, 4)


def arrays():
    pyopencl.array.sum(values * 0.5 + values).get()


def measure(operation, seconds):
    done, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        for _ in range(50):
            operation()
        queue.finish()
        done += 50
    return (time.perf_counter() - start) * 1e9 / done


measure(globals()[sys.argv[1]], 0.1)
print("ns", measure(globals()[sys.argv[1]], float(sys.argv[2])))
