"""Writes the cache entries beside this file, which test_triton.c reads. It needs Triton, and no GPU.

Run it in this folder, so that the entries hold no absolute path:

    python -c 'import runpy; runpy.run_path("kernels.py")["write_entries"]()'
"""

import json
import shutil
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def transpose(source, target, n, limit: tl.float16, SIDE: tl.constexpr):
    """Does nothing unless the limit is 1.5, so a test sees whether it arrived."""
    if limit == 1.5:
        rows = tl.program_id(0) * SIDE + tl.arange(0, SIDE)[:, None]
        columns = tl.arange(0, SIDE)[None, :]
        tl.store(target + columns * n + rows, tl.load(source + rows * n + columns))


@triton.jit
def square_tiles(tiles, target, SIDE: tl.constexpr):
    """The number of steps comes from the descriptor's shape."""
    places = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    for row in tl.range(0, tiles.shape[0], SIDE, num_stages=1):
        tile = tiles.load([row, 0])
        tl.store(target + row * SIDE + places, tl.dot(tile, tile))


def write_entry(name, kernel, types, aligned, sm, **options):
    signature = dict(zip(kernel.arg_names, [*types, "constexpr"]))
    attributes = {(i,): [["tt.divisibility", 16]] for i in aligned}
    source = ASTSource(kernel, signature, {"SIDE": 32}, attributes)
    compiled = triton.compile(source, GPUTarget("cuda", sm, 32), options)
    folder = Path(f"{name}-{triton.__version__}")
    folder.mkdir(exist_ok=True)
    for suffix in "cubin", "ttgir":
        shutil.copy(compiled.metadata_group[f"{compiled.name}.{suffix}"], folder)
    metadata = json.loads(Path(compiled.metadata_group[f"{compiled.name}.json"]).read_text())
    del metadata["extern_libs"]
    (folder / f"{compiled.name}.json").write_text(json.dumps(metadata) + "\n")


def write_entries():
    pointers = ["*fp32", "*fp32", "i32", "fp16"]
    descriptor = ["tensordesc<fp32[32,32]>", "*fp32"]
    if triton.__version__.startswith("3.6"):
        write_entry("transpose", transpose, pointers, [0, 1, 2], 90)
        write_entry("cluster", transpose, pointers, [0, 1, 2], 90, num_ctas=2)
    write_entry("tma", square_tiles, descriptor, [1], 90)
    write_entry("no-tma", square_tiles, descriptor, [1], 80)
