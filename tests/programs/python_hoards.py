"""Hoards events at two lines, in the way that its argument names."""
import asyncio
import ctypes
import multiprocessing
import sys
import threading

COUNT = 1200


def through_pyopencl():
    import pyopencl
    context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])
    first = [pyopencl.UserEvent(context) for _ in range(COUNT + 1)]  # <- pyopencl first
    second = []
    for _ in range(COUNT):
        second.append(pyopencl.UserEvent(context))  # <- pyopencl second
    del first, second


def open_by_ctypes():
    opencl = ctypes.CDLL("libOpenCL.so.1")
    opencl.clCreateContextFromType.restype = opencl.clCreateUserEvent.restype = ctypes.c_void_p
    context = opencl.clCreateContextFromType(None, ctypes.c_ulong(0xffffffff), None, None, None)
    return opencl, ctypes.c_void_p(context)


def événements(opencl, context):
    for _ in range(COUNT):
        yield opencl.clCreateUserEvent(context, None)  # <- second


def through_ctypes():
    opencl, context = open_by_ctypes()
    events = []
    for _ in range(COUNT + 1):
        events.append(opencl.clCreateUserEvent(context, None))  # <- first
    events += événements(opencl, context)  # <- consumer
    for event in events:
        opencl.clReleaseEvent(ctypes.c_void_p(event))
    opencl.clReleaseContext(context)


def on_a_thread():
    thread = threading.Thread(target=through_ctypes)
    thread.start()
    thread.join()


def in_a_task():
    async def task():
        await asyncio.sleep(0)
        through_ctypes()
    asyncio.run(task())


def in_a_child():
    child = multiprocessing.get_context("fork").Process(target=through_ctypes)
    child.start()
    child.join()


def during_shutdown():
    opencl, context = open_by_ctypes()

    def spin():
        while True:
            opencl.clReleaseEvent(ctypes.c_void_p(opencl.clCreateUserEvent(context, None)))
    for _ in range(4):
        threading.Thread(target=spin, daemon=True).start()
    through_ctypes()


globals()[sys.argv[1]]()
