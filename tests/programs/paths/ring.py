"""Finished operations sit in their queue's ring until it wraps. All are released in the end."""
import sys

import pyopencl

RING = 32 if "repaired" in sys.argv else 2048


class Operation:
    def __init__(self, commands):
        self.signal = pyopencl.enqueue_marker(commands)  # <- fault


class Queue:
    def __init__(self):
        self.submitted = 0
        self.pending = [None] * RING

    def submit(self, commands):
        self.pending[self.submitted % RING] = Operation(commands)
        self.submitted += 1


commands = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1]))
queues = [Queue(), Queue()]
for serial in range(12000):
    queues[serial % len(queues)].submit(commands)
    if serial % 32 == 31:
        commands.finish()
queues.clear()
