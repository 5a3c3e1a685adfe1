"""usage: memory.py NAME [repaired]. Scripts that run out of memory, or only look as if they might."""
import ctypes
import statistics
import sys
import time

REPAIRED = "repaired" in sys.argv
kept_tensors: list = []
kept_arrays: list = []


def small_model():
    import torch
    torch.manual_seed(0)
    return torch, torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(4))).cuda()


def serves():
    torch, model = small_model()
    outputs, batch = [], torch.ones(1 << 19, 512, device="cuda")
    with torch.no_grad():
        for _ in range(300):
            outputs.append(model(batch))  # <- serves
            if REPAIRED:
                outputs.clear()


def keeps_graphs():
    torch, model = small_model()
    losses, batch = [], torch.ones(256, 512, device="cuda")
    for _ in range(200):
        loss = model(batch).square().mean()  # <- keeps_graphs
        losses.append(loss.item() if REPAIRED else loss)


def keeps_losses():
    torch, model = small_model()
    losses, optimiser = [], torch.optim.SGD(model.parameters(), 0.01)
    for _ in range(200):
        loss = model(torch.ones(256, 512, device="cuda")).square().mean()  # <- keeps_losses
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item() if REPAIRED else loss)


def loads_once():
    import torch
    weights = [torch.ones(3 << 20, device="cuda") for _ in range(1200)]
    print(sum(weight.sum().item() for weight in weights))


def backs_off():
    import torch
    size = 1 << 40
    while True:
        try:
            return torch.empty(size, dtype=torch.uint8, device="cuda")
        except torch.OutOfMemoryError:
            size //= 2


def cupy_serves():
    import cupy
    outputs = []
    for step in range(300):
        outputs.append(cupy.full(1 << 30, step % 100, cupy.uint8))  # <- cupy_serves
        if REPAIRED:
            outputs.clear()


def cupy_keeps():
    import cupy
    outputs = []
    for step in range(100):
        outputs.append(cupy.full(1 << 24, step, cupy.uint8))  # <- cupy_keeps
        if REPAIRED:
            outputs.clear()


def holders():
    """Ends while the function still runs, so that its local list is alive for the search."""
    import cupy
    import torch
    results = []
    for step in range(200):
        kept_tensors.append(torch.ones(1 << 20, device="cuda"))  # <- global tensors
        results.append(torch.ones(1 << 20, device="cuda"))  # <- local tensors
        kept_arrays.append(cupy.full(1 << 24, step, cupy.uint8))  # <- arrays
    torch.cuda.synchronize()
    ctypes.CDLL(None).exit(0)


def jax_pool():
    import jax
    print(float(jax.numpy.ones(8).sum()))


def checkpoints():
    """Compares refaudit's count with PyTorch's own, throughout a few steps of training."""
    control = ctypes.CDLL(None).refaudit_control
    control.restype, live_bytes, checks = ctypes.c_long, 9, []
    torch, model = small_model()
    optimiser = torch.optim.Adam(model.parameters())

    def compare(*_):
        checks.append(control(live_bytes, ctypes.c_size_t(0), b"torch_memory") - torch.cuda.memory_allocated())
    for layer in model:
        layer.register_forward_hook(compare)
        layer.weight.register_hook(compare)
    # Each further stream would get a workspace of its own, which is a hoard.
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    for step in range(1, 20):
        with torch.cuda.stream(streams[step % 2]):
            model(torch.ones(37 * step * step, 512, device="cuda")).sum().backward()
        optimiser.step()
        torch.cuda.empty_cache()
        compare()
    print(len(checks), "checkpoints differ by at most", max(map(abs, checks)))


def time_steps(model, shape):
    """Times steps whenever it is told to, so that several processes can take turns."""
    import torch
    if "history" in sys.argv:
        torch.cuda.memory._record_memory_history(max_entries=100000)
    optimiser, batch = torch.optim.AdamW(model.cuda().parameters()), torch.randn(shape, device="cuda")
    for line in sys.stdin:
        times = []
        for _ in range(int(line)):
            began = time.perf_counter()
            optimiser.zero_grad()
            model(batch).square().mean().backward()
            optimiser.step()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - began)
        print(statistics.median(times) * 1e9, flush=True)


def transformer():
    from torch import nn
    time_steps(nn.TransformerEncoder(nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True), 6), (8, 128, 256))


def convolutions():
    """The layers are small, so that much of a step's time is the host's, where cuDNN's descriptors are made."""
    from torch import nn
    layers = [layer for _ in range(16) for layer in (nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU())]
    time_steps(nn.Sequential(*layers), (16, 64, 32, 32))


globals()[sys.argv[1]]()
