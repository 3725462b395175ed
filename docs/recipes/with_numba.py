"""A numba-cuda kernel, priced without a GPU. It needs `pip install 'numba-cuda[cu13]'`."""
# mypy: disable-error-code="import-not-found"

from typing import Any

import banksim
from cuda.core import Program, ProgramOptions
from numba import cuda, float32


def transpose(source: Any, target: Any) -> None:
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile = cuda.shared.array((32, 32), float32)
    tile[y, x] = source[y, x]
    cuda.syncthreads()
    target[y, x] = tile[x, y]


ptx, _ = cuda.compile_ptx(transpose, (float32[:, ::1], float32[:, ::1]), cc=(9, 0), lineinfo=True)

# numba's PTX may be too new for the ptxas on the path, so its own libraries assemble it.
cubin = Program(ptx, "ptx", ProgramOptions(arch="sm_90", lineinfo=True)).compile("cubin").code

# An array is passed as two null pointers, its size, its item size, its data, its shape and its strides in bytes.
matrix = [0, 0, 32 * 32, 4, "_", 32, 32, 32 * 4, 4]
print(banksim.predict(bytes(cubin), block=(32, 32), args=matrix + matrix))
