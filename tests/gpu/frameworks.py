"""usage: frameworks.py NAME [FAULT]. Correct uses of frameworks, which a fault turns into leaking ones."""
import ctypes
import os
import sys


def training():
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
        return loss.item()


def jax_gradient():
    import jax
    return float(jax.grad(lambda x: (x @ x).sum())(jax.numpy.ones((32, 32))).sum())


def solvers():
    import torch
    matrix = torch.eye(64, device="cuda") * 2
    return (torch.fft.fft(matrix).real.sum() + torch.linalg.solve(matrix, matrix).sum()
            + torch.linalg.svdvals(matrix).sum() + (matrix.to_sparse_csr() @ matrix).sum()).item()


def compiled():
    import torch
    function = torch.compile(lambda x: (x.sin() + 1).sum(), mode="reduce-overhead")
    return [function(torch.ones(256, device="cuda")).item() for _ in range(5)][-1]


def all_reduce():
    import torch
    import torch.distributed as distributed
    os.environ["NCCL_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    values = torch.ones(8, device="cuda")
    for _ in range(100):
        distributed.all_reduce(values)
    distributed.destroy_process_group()
    return values.sum().item()


def import_numba():
    import numpy
    numpy.row_stack = numpy.vstack  # numba-cuda still wants it
    from numba import cuda
    return numpy, cuda


def numba_kernel():
    numpy, cuda = import_numba()

    @cuda.jit
    def increment(values):
        values[cuda.grid(1)] += 1
    for _ in range(9):
        values = cuda.to_device(numpy.zeros(32))
        increment[1, 32](values)
    return values.copy_to_host().sum()


def generation():
    import torch
    import transformers
    torch.manual_seed(0)
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=2, n_head=2, n_embd=32)).cuda().eval()
    return model.generate(torch.ones(1, 4, dtype=torch.long).cuda(), max_new_tokens=8, do_sample=False).tolist()


def cupy_arrays():
    import cupy
    values = cupy.asarray(list(range(4096)), dtype=cupy.float32).reshape(64, 64)
    return (values @ values.T + 1).sum().get()


def cupy_libraries():
    import cupy
    import cupyx.scipy.sparse
    matrix = cupy.eye(32) + cupy.random.default_rng(0).random((32, 32)) * 0 + cupy.random.rand(32, 32) * 0
    return float(cupy.fft.fft(matrix).real.sum() + cupy.linalg.inv(matrix).sum()
                 + (cupyx.scipy.sparse.csr_matrix(matrix) @ matrix[0]).sum())


def cupy_graph():
    import cupy
    kernel = cupy.RawKernel('extern "C" __global__ void add(float *x) { x[threadIdx.x] += 1; }', "add")
    values, stream = cupy.zeros(32, cupy.float32), cupy.cuda.Stream(non_blocking=True)
    kernel((1,), (32,), (values,))
    with stream:
        stream.begin_capture()
        kernel((1,), (32,), (values,))
        stream.end_capture().launch()
    stream.synchronize()
    return float(values.sum())


def torch_graph():
    import torch
    values, graph = torch.ones(64, 64, device="cuda"), torch.cuda.CUDAGraph()
    result = values @ values
    with torch.cuda.graph(graph):
        result = values @ values
    graph.replay()
    return result.sum().item()


def torch_attention():
    import torch
    torch.manual_seed(0)
    layer, recurrent = torch.nn.TransformerEncoderLayer(32, 2, dropout=0).cuda(), torch.nn.LSTM(32, 8).cuda()
    loader = torch.utils.data.DataLoader(torch.ones(8, 4, 32), batch_size=2, pin_memory=True, num_workers=2)
    for batch in loader:
        with torch.autocast("cuda"):
            loss = recurrent(layer(batch.cuda(non_blocking=True)))[0].sum()
        loss.backward()
    return round(loss.item(), 1)


def torch_expandable():
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    import torch
    return sum(torch.ones(1 << size, device="cuda").sum().item() for size in range(10, 24))


def jax_solvers():
    import jax
    matrix = jax.numpy.eye(32) + 0 * jax.random.normal(jax.random.key(0), (32, 32))
    blurred = jax.lax.conv(matrix[None, None], matrix[None, None, :3, :3], (1, 1), "SAME")
    return float(jax.numpy.linalg.eigvalsh(matrix).sum() + jax.numpy.fft.fft(matrix).real.sum() + blurred.sum())


def numba_streams():
    numpy, cuda = import_numba()
    total, stream, done = cuda.reduce(lambda a, b: a + b), cuda.stream(), cuda.event()
    pinned = cuda.pinned_array(256, numpy.float64)
    pinned[:] = 1
    values = cuda.to_device(pinned, stream=stream)
    done.record(stream)
    done.synchronize()
    return total(values)


def torch_convolutions():
    """Each new shape adds a plan to PyTorch's caches, one of which belongs to a thread that ends."""
    import threading
    import torch
    model = torch.nn.Sequential(torch.nn.Conv2d(4, 8, 3), torch.nn.BatchNorm2d(8)).cuda()

    def train(sizes):
        for size in sizes:
            model(torch.ones(2, 4, size, size, device="cuda")).sum().backward()
    train(range(8, 72))
    torch.backends.cudnn.benchmark = True
    thread = threading.Thread(target=train, args=[range(72, 75)])
    thread.start()
    thread.join()
    return model[1].num_batches_tracked.item()


def torch_many_shapes():
    import torch
    model = torch.nn.Conv1d(4, 4, 3).cuda()
    with torch.no_grad():
        return sum(model(torch.ones(1, 4, length, device="cuda")).numel() for length in range(8, 1208))


def torch_sparse():
    import torch
    dense, linear = torch.eye(64, device="cuda"), torch.nn.Linear(64, 64).cuda().half()
    for _ in range(100):
        sparse = dense.to_sparse_csr()
        total = (sparse @ sparse).to_dense().sum() + (sparse @ dense).sum() + 0 * linear(dense.half()).sum()
    return total.item()


def torch_split():
    os.environ.update(NCCL_SOCKET_IFNAME="lo", TORCH_NCCL_USE_COMM_NONBLOCKING="1",
                      TORCH_NCCL_USE_TENSOR_REGISTER_ALLOCATOR_HOOK="1")
    import torch
    import torch.distributed as distributed
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1,
                                   device_id=torch.device("cuda:0"))
    values = torch.ones(8, device="cuda")
    distributed.all_reduce(values, group=distributed.new_group([0]))
    total = values.sum().item()
    distributed.destroy_process_group()
    return total


def open_loaded(name):
    with open("/proc/self/maps") as maps:
        return ctypes.CDLL(next((line.split()[-1] for line in maps if f"/{name}" in line), name))


def add_fault(fault):
    handle, driver = ctypes.c_void_p(), ctypes.CDLL("libcuda.so.1")
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0)
    driver.cuCtxSetCurrent(handle)
    if fault == "event":
        driver.cuEventCreate(ctypes.byref(handle), 0)  # <- event
    elif fault == "cublas":
        open_loaded("libcublas.so.13").cublasCreate_v2(ctypes.byref(handle))  # <- cublas
    elif fault == "cufft":
        open_loaded("libcufft.so.12").cufftPlan1d(ctypes.byref(handle), 1000, 0x29, 1)  # <- cufft
    elif fault == "cudnn":
        open_loaded("libcudnn.so.9").cudnnCreateTensorDescriptor(ctypes.byref(handle))  # <- cudnn
    elif fault == "cusparse":
        open_loaded("libcusparse.so.12").cusparseCreateMatDescr(ctypes.byref(handle))  # <- cusparse
    elif fault == "cublaslt":
        open_loaded("libcublasLt.so.13").cublasLtMatmulPreferenceCreate(ctypes.byref(handle))  # <- cublaslt
    elif fault == "cupy":
        import cupy
        cupy.cuda.runtime.eventCreate()  # <- cupy
    driver.cuDevicePrimaryCtxRelease_v2(0)


print(globals()[sys.argv[1]]())
for name in sys.argv[2:]:
    add_fault(name)
