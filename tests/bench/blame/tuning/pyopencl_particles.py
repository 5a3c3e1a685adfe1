"""Moves particles with arrays, views and a memory pool."""
import numpy
import pyopencl as cl
import pyopencl.array
import pyopencl.tools


class Particles:
    def __init__(self, queue):
        self.queue, self.context = queue, queue.context
        self.pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
        self.position = cl.array.to_device(queue, numpy.zeros(64, numpy.float32), allocator=self.pool)
        self.trail = []

    def step(self):
        speed = cl.array.to_device(self.queue, numpy.ones(64, numpy.float32))
        self.position = self.position + speed
        self.trail = [*self.trail[-2:], self.position[:8].copy()]
        return cl.enqueue_marker(self.queue, wait_for=self.position.events)


def wait(event):
    event.command_queue.flush()
    event.wait()


def main():
    particles = Particles(cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices())))
    for _ in range(12):
        wait(particles.step())
    assert particles.trail[-1].get()[0] == 12


main()
