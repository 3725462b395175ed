"""A CuTe DSL kernel, priced without a GPU. It needs `pip install nvidia-cutlass-dsl`."""
# mypy: disable-error-code="import-not-found, misc"

import banksim
import cutlass
from cutlass import cute
from cutlass.cute.runtime import make_fake_compact_tensor


@cute.kernel
def transpose(source: cute.Tensor, target: cute.Tensor) -> None:
    x, y, _ = cute.arch.thread_idx()
    tile = cutlass.memory.SmemAllocator().allocate_tensor(cutlass.Float32, cute.make_layout((32, 32), stride=(32, 1)))
    tile[y, x] = source[y, x]
    cute.arch.sync_threads()
    target[y, x] = tile[x, y]


@cute.jit
def launch(source: cute.Tensor, target: cute.Tensor) -> None:
    transpose(source, target).launch(grid=(1, 1, 1), block=(32, 32, 1))


matrix = make_fake_compact_tensor(cutlass.Float32, (32, 32), stride_order=(1, 0))
compiled = cute.compile(launch, matrix, matrix, options="--gpu-arch sm_90a --keep-cubin --generate-line-info")

# A tensor with a static layout is passed as its pointer. All shared memory is dynamic.
print(banksim.predict(compiled.__cubin__, block=(32, 32), smem=32 * 32 * 4, args=["_", "_"]))
