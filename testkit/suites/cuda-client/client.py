"""Prints a hash of each of several results from CuPy and Triton. scripts/test-cuda-nvidia runs it."""

import ctypes, hashlib, struct
import cupy as cp, numpy as np, torch, triton, triton.language as tl
from cupy.cuda import runtime as rt, texture as tx

def show(name: str, values: np.ndarray) -> None:
    assert len(np.unique(values)) > 1, name
    print(name, hashlib.sha256(values.tobytes()).hexdigest()[:16])

data = np.random.default_rng(1).standard_normal((64, 64), dtype=np.float32)
a = cp.asarray(data)
for name, result in dict(elementwise=cp.tanh(a) * 3, sum=a.sum(0), sort=cp.sort(a), blas=a @ a).items():
    show(name, result.get())
with cp.cuda.Stream(non_blocking=True):
    show("fft", cp.fft.fft2(a).get())

driver = ctypes.CDLL("libcuda.so.1")
channel = tx.ChannelFormatDescriptor(32, 0, 0, 0, rt.cudaChannelFormatKindFloat)
for file, packed in [("images.ptx", False), ("images.fatbin", False), ("images.fatbin", True)]:
    source, target = (tx.CUDAarray(channel, 64, 64, flags=rt.cudaArraySurfaceLoadStore) for _ in range(2))
    source.copy_from(data)
    sampling = tx.TextureDescriptor((rt.cudaAddressModeClamp,) * 2, rt.cudaFilterModeLinear, rt.cudaReadModeElementType)
    texture = tx.TextureObject(tx.ResourceDescriptor(rt.cudaResourceTypeArray, cuArr=source), sampling)
    surface = tx.SurfaceObject(tx.ResourceDescriptor(rt.cudaResourceTypeArray, cuArr=target))
    codes, pixels, module = cp.zeros((64, 64), cp.uint16), np.zeros_like(data), cp.RawModule(path=file)
    shade = module.get_function("shade")
    if packed:  # CuPy never passes `extra`, and DLSS does.
        block = ctypes.create_string_buffer(struct.pack("QQbQ", texture.ptr, surface.ptr, -7, codes.data.ptr))
        size = ctypes.c_size_t(32)
        extra = (ctypes.c_size_t * 5)(1, ctypes.addressof(block), 2, ctypes.addressof(size), 0)
        assert driver.cuLaunchKernel(ctypes.c_void_p(shade.kernel.ptr), 64, 1, 1, 64, 1, 1, 0, None, None, extra) == 0
    else:
        shade((64,), (64,), (texture, surface, np.int8(-7), codes))
    target.copy_to(pixels)
    show(f"surface {file} {packed}", pixels)
    show(f"fp8 {file} {packed}", codes.get())

@triton.jit
def square(source, target):
    places = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    tile = tl.load(source + places)
    tl.store(target + places, tl.dot(tile, tile))

source, target = torch.from_numpy(data).cuda().half(), torch.zeros(64, 64, device="cuda")
square[(1,)](source, target)
show("triton", target.cpu().numpy())
