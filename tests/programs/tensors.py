"""usage: tensors.py ALLOCATOR SHAPE. Uses the stand-in for PyTorch's allocator as scripts use tensors."""
import ctypes
import sys

allocator = ctypes.CDLL(sys.argv[1])
allocator.block_take.restype = ctypes.c_void_p
shape = sys.argv[2]


class Tensor:
    def __init__(self, block):
        self.block, self.give_back = ctypes.c_void_p(block), allocator.block_give_back
        if not block:
            raise MemoryError

    def __del__(self):
        if self.block:
            self.give_back(self.block)


if shape == "host":
    allocator.block_on_host()
    print(ctypes.c_long.in_dll(allocator, "reports").value)
    sys.exit()
weights = [Tensor(allocator.block_take()) for _ in range(1200 if shape == "loads" else 20)]  # <- model
results = []
for step in range(2000 if shape == "runs-out" else 200):
    scratch = Tensor(allocator.block_take())
    del scratch
    results.append(Tensor(allocator.block_take()))  # <- fault
    if shape == "loads":
        results.clear()
