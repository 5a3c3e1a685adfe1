"""PyOpenCL's all_kernels() retains each kernel that it has just created. Only "own-retain" is the script's fault."""
import ctypes
import sys

import pyopencl as cl

context = cl.create_some_context(False)
program = cl.Program(context, "kernel void nothing() {}").build()
if sys.argv[1] == "all":
    # A single lost handle now and then has a stale copy in live memory, and then passes as kept.
    for _ in range(20):
        program.all_kernels()  # <- fault
else:
    kernel = cl.Kernel(program, "nothing")
if sys.argv[1] == "own-retain":
    ctypes.CDLL("libOpenCL.so.1").clRetainKernel(ctypes.c_void_p(kernel.int_ptr))
