"""A TileLang kernel, priced without a GPU. It needs nvcc, and `pip install tilelang`."""
# mypy: disable-error-code="import-not-found, misc, valid-type"

import banksim
import tilelang
import tilelang.language as T


@T.prim_func
def transpose(source: T.Tensor((32, 32), "float32"), target: T.Tensor((32, 32), "float32")) -> None:
    with T.Kernel(1, threads=128):
        tile = T.alloc_shared((32, 32), "float32")
        T.copy(source, tile)
        for y, x in T.Parallel(32, 32):
            target[y, x] = tile[x, y]


gpu = tilelang.tvm.target.Target({"kind": "cuda", "arch": "sm_90a"})
with gpu, tilelang.transform.PassContext(config={"tl.emit_line_directives": 2}):
    lowered = tilelang.lower(transpose, target=gpu)

# The parameters come in the order of `kernel.params`, which need not be the function's.
(kernel,) = lowered.device_mod.functions.values()
extent = kernel.attrs["thread_extent"]
report = banksim.predict(
    lowered.kernel_source.encode(),
    include=[tilelang.env.TILELANG_TEMPLATE_PATH, tilelang.env.CUTLASS_INCLUDE_DIR],
    nvcc_flag="-std=c++20",
    grid=[int(extent.get(f"blockIdx.{axis}", 1)) for axis in "xyz"],
    block=[int(extent.get(f"threadIdx.{axis}", 1)) for axis in "xyz"],
    smem=int(kernel.attrs["dyn_shared_memory_buf"]),
    args=["_", "_"],
)
print(report)
