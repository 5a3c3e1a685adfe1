"""usage: workers.py fork|forkserver leaky|repaired

A worker of multiprocessing leaves by _exit, so what it still holds is never cleaned up.
"""
import ctypes
import multiprocessing
import sys

held = []


def work(is_leaky):
    import pyopencl
    context = pyopencl.create_some_context(False)
    held.extend([context, pyopencl.Buffer(context, 0, 64)])
    opencl = ctypes.CDLL("libOpenCL.so.1")
    opencl.clCreateBuffer.restype = ctypes.c_void_p
    arguments = ctypes.c_void_p(context.int_ptr), ctypes.c_uint64(1), ctypes.c_size_t(4096), None, None
    for _ in range(500):
        buffer = opencl.clCreateBuffer(*arguments)  # <- fault
        if not is_leaky:
            opencl.clReleaseMemObject(ctypes.c_void_p(buffer))


if __name__ == "__main__":
    worker = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=[sys.argv[2] == "leaky"])
    worker.start()
    worker.join()
    sys.exit(worker.exitcode)
