# mypy: disable-error-code="misc"
import banksim.triton
import triton
import triton.language as tl


@triton.jit
def transpose(source: tl.tensor, target: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    tl.store(target + columns * n + rows, tl.load(source + rows * n + columns))


with banksim.triton.offline("h100") as run:
    matrix = banksim.triton.Tensor((2048, 2048), "float32")
    transpose[64, 64](matrix, matrix, 2048, BLOCK=32)
print(run.report)
