"""usage: pyopencl_loop.py enqueue|arrays SECONDS. For each line of input, prints the time of a pass in ns."""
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
    passes = 50 if operation is enqueue else 2
    done, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        for _ in range(passes):
            operation()
        queue.finish()
        done += passes
    return (time.perf_counter() - start) * 1e9 / done


for _ in sys.stdin:
    print("ns", measure(globals()[sys.argv[1]], float(sys.argv[2])), flush=True)
