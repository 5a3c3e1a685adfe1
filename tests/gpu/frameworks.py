"""usage: frameworks.py torch|cupy EVENTS_TO_KEEP. Prints a result that must not depend on refaudit."""
import sys


def with_torch(kept):
    import torch
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = torch.nn.Sequential(torch.nn.Conv1d(4, 4, 3), torch.nn.Flatten(), torch.nn.Linear(56, 1)).cuda()
    optimiser = torch.optim.Adam(model.parameters())
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(20):
            loss = model(torch.randn(32, 4, 16).pin_memory().cuda(non_blocking=True)).square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(loss.item())
    return [torch.cuda.current_stream().record_event() for _ in range(kept)]  # <- torch


def with_cupy(kept):
    import cupy
    values = cupy.asarray(list(range(4096)), dtype=cupy.float32).reshape(64, 64)
    print((values @ values.T + 1).sum().get())
    return [cupy.cuda.Event() for _ in range(kept)]  # <- cupy


events = globals()[f"with_{sys.argv[1]}"](int(sys.argv[2]))
