"""A stream and its command group hold each other, in a program that turns the collector off while it works."""
import gc
import sys
import weakref

import pyopencl


class Stream:
    def __init__(self, context, group):
        self.group = weakref.ref(group) if "repaired" in sys.argv else group
        self.buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 256)  # <- fault


class Group:
    def __init__(self, context):
        self.streams = [Stream(context, self), Stream(context, self)]


context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
commands = pyopencl.CommandQueue(context)
gc.disable()
for _ in range(2000):
    Group(context)
    commands.finish()
gc.collect()
