import numpy
import pyopencl
import pyopencl.array
import pytest

kept = []


@pytest.fixture(scope="module")
def queue():
    return pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1]))


@pytest.fixture
def scratch():
    buffers = []
    yield buffers
    buffers.clear()


def test_arrays(queue):
    assert (pyopencl.array.to_device(queue, numpy.ones(4, numpy.float32)) + 1).get()[0] == 2


def test_fixture_owns_the_buffer(queue, scratch):
    scratch.append(pyopencl.Buffer(queue.context, 0, 64))
    assert scratch[0].size == 64


def test_leaks(queue):
    kept.append(pyopencl.enqueue_marker(queue))  # <- fault
    assert kept


def test_cycle_is_garbage(queue):
    cycle = [pyopencl.enqueue_marker(queue)]
    cycle.append(cycle)
    assert cycle


@pytest.mark.refaudit_ignore
def test_leaks_on_purpose(queue):
    kept.append(pyopencl.enqueue_marker(queue))
    assert kept
