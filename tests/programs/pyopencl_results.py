"""Keeps a buffer of 64 MiB from each step, unless it has an argument."""
import sys

import pyopencl

context = pyopencl.create_some_context(False)
results = []
for step in range(900):
    results.append(pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 64 << 20))  # <- fault
    if sys.argv[1:]:
        results.clear()
