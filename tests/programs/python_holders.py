"""usage: python_holders.py ctypes|pyopencl SCENE. Keeps OpenCL events in the ways that scripts keep things."""
import collections
import ctypes
import functools
import gc
import sys
import threading
import types

COUNT = 12
REPORT_SINCE = 3

if sys.argv[1] == "pyopencl":
    import pyopencl
    context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices()[:1])

    def event():
        return pyopencl.UserEvent(context)
else:
    opencl = ctypes.CDLL("libOpenCL.so.1")
    opencl.clCreateContextFromType.restype = opencl.clCreateUserEvent.restype = ctypes.c_void_p
    context = ctypes.c_void_p(opencl.clCreateContextFromType(None, ctypes.c_ulong(0xffffffff), None, None, None))

    def event():
        return ctypes.c_void_p(opencl.clCreateUserEvent(context, None))


def events():
    return [event() for _ in range(COUNT)]


def report_now():
    ctypes.CDLL(None).refaudit_control(REPORT_SINCE, ctypes.c_size_t(0), None)


def exit_now():
    """Leaves the frames running, and the garbage uncollected."""
    ctypes.CDLL(None).exit(0)


class Plain:
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)

    def method(self):
        pass


class Slotted:
    __slots__ = ("other", "signal")

    def __init__(self):
        self.signal = event()


class Base:
    shared: list = []


def containers():
    Pair = collections.namedtuple("Pair", "left right")
    queue = collections.deque([None] * 100 + events(), maxlen=COUNT + 30)
    return dict(
        outputs=events(), nested=[[(0, event())] for _ in range(COUNT)], queue=queue,
        long_list=[0.5] * 100000 + events(), pairs=[Pair(0, event()) for _ in range(COUNT)],
        members={Plain(done=event()) for _ in range(COUNT)}, as_keys={Plain(done=event()): 0 for _ in range(COUNT)},
        few={"weights": events(), "biases": events()}, many={f"request {i}": event() for i in range(COUNT)},
        numbered=collections.OrderedDict(enumerate(events())),
        records=[{"id": i, "result": event()} for i in range(COUNT)],
        each_its_own=[{f"key {i}": event()} for i in range(COUNT)])


def attributes():
    class Hidden:
        cache = events()

    class Derived(Hidden):
        pass

    class Items(list):
        pass
    with_dict, items, head = Plain(first=0, kept=events()), Items(), None
    vars(with_dict)
    items.extra = events()
    Base.shared += events()
    for _ in range(COUNT):
        head = Plain(next=head, signal=event())
    library = sys.modules["library"] = types.ModuleType("library")
    library.pool = events()
    return dict(
        server=Plain(name="x", pending=events()), with_dict=with_dict, items=items, derived=Derived(),
        crowded=Plain(**{f"a{i}": i for i in range(100)}, last=events()), slots=[Slotted() for _ in range(COUNT)],
        space=types.SimpleNamespace(inner=events()), chain=Plain(head=Plain(next=head)))


def functions():
    def make(image, size=1):
        def step(unused):
            return size, image
        return step

    def remember(value, memo=events()):
        pass

    def produce():
        batch = events()
        yield
        yield batch

    def fail():
        partial_result = events()
        raise ValueError(len(partial_result))

    def catch():
        try:
            fail()
        except ValueError as error:
            return error
    generator = produce()
    next(generator)
    return dict(
        registry=Plain(handlers=[make(event()) for _ in range(COUNT)]), remember=remember, generator=generator,
        callback=Plain(state=events()).method, add=events().append, later=functools.partial(print, events()),
        errors=[catch()])


def running():
    def work():
        received = events()
        ready.set()
        threading.Event().wait()
        return received

    def train():
        results = events()
        captured = events()
        exit_now()
        return results, lambda: captured
    ready = threading.Event()
    threading.Thread(target=work, daemon=True).start()
    ready.wait()
    train()


class Group:
    def __init__(self):
        self.streams = [Stream(self) for _ in range(3)]


class Stream:
    def __init__(self, group):
        self.group, self.buffer = group, event()


def cycles():
    gc.disable()
    for _ in range(COUNT // 3):
        Group()
    ring = [events()]
    ring.append(ring)
    # Only a reference of C's keeps this one, which is then not lost.
    in_use = Plain(hidden=events())
    in_use.itself = in_use
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(in_use))
    del ring, in_use
    globals().update(groups=[Group() for _ in range(COUNT // 3)])
    exit_now()


def odd_keys():
    deep = events()
    for _ in range(200):
        deep = [deep]
    wide = events()
    for _ in range(10):
        wide = {"é" * 40: wide}
    return dict(
        quoted={'say "hi" \\ <b>': events()}, controls={"a\nb\x1b[31m\0\x9b\u202e": events()},
        undecodable={b"caf\xff".decode(errors="surrogateescape"): events()}, raw={b"\xff\xfe": events()},
        unicode={"événement 事 🙂": events()}, long={"k" * 5000: events()}, deep=deep, wide=wide)


def numbers():
    both = events()
    return dict(addresses=[event().value for _ in range(COUNT)], notes=[held.value for held in both], owners=[[both]],
                array=(ctypes.c_void_p * COUNT)(*events()))


def changing():
    def churn():
        while True:
            moving.extend({str(i): Plain(value=[i] * 50)} for i in range(3000))
            table.update((i, bytearray(1000)) for i in range(3000))
            moving.append([None] * 300000)
            moving.clear()
            table.clear()
    moving, table = [], {}
    globals().update(moving=moving, table=table, steady=events())
    threading.Thread(target=churn, daemon=True).start()
    for _ in range(10):
        report_now()
    print("survived")
    return {}


globals().update(globals()[sys.argv[2]]())
