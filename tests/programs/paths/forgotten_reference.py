"""Each step registers a handler and never removes it. The handler's closure holds the step's event."""
import sys

import pyopencl


class Registry:
    def __init__(self):
        self.handlers = []


def step(commands):
    completion = pyopencl.enqueue_marker(commands)  # <- fault

    def on_cancel():
        completion.wait()
    registry.handlers.append(on_cancel)
    commands.finish()
    if "repaired" in sys.argv:
        registry.handlers.remove(on_cancel)


commands = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1]))
registry = Registry()
for _ in range(4000):
    step(commands)
