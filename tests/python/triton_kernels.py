"""Kernels for the tests of banksim.triton."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@triton.jit
def transpose(source, target, row_stride, column_stride, SIDE: tl.constexpr):
    rows = tl.program_id(0) * SIDE + tl.arange(0, SIDE)[:, None]
    columns = tl.arange(0, SIDE)[None, :]
    tl.store(target + columns * row_stride + rows, tl.load(source + rows * row_stride + columns * column_stride))


@triton.jit
def repeat_transpose(counts, tiles, times_more):
    """Transposes a tile counts[0] + times_more times. `tiles` is a tuple of the source, the target and their stride."""
    for step in range(tl.load(counts) + times_more):
        transpose(tiles[0] + step * 1024, tiles[1], tiles[2], 1, 32)


@triton.jit
def fill(target, source, offset):
    tl.store(target + tl.load(source) * 0 + offset, 7)


@triton.jit
def square_tiles(tiles, target, SIDE: tl.constexpr):
    places = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    for row in tl.range(0, tiles.shape[0], SIDE, num_stages=1):
        tile = tiles.load([row, 0])
        tl.store(target + row * SIDE + places, tl.dot(tile, tile))


@triton.jit
def square_tiles_of_pointer(source, target, n_rows, SIDE: tl.constexpr):
    square_tiles(tl.make_tensor_descriptor(source, [n_rows, SIDE], [SIDE, 1], [SIDE, SIDE]), target, SIDE)


@triton.jit
def matmul(a, b, c, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    """For row-major matrices whose sides are multiples of the blocks'."""
    rows = tl.program_id(1) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    columns = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    depths = tl.arange(0, BLOCK_K)
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        left = tl.load(a + rows * K + start + depths[None, :])
        right = tl.load(b + (start + depths[:, None]) * N + columns)
        total = tl.dot(left, right, total)
    tl.store(c + rows * N + columns, total.to(tl.float16))


def matmul_grid(arguments):
    return arguments["N"] // arguments["BLOCK_N"], arguments["M"] // arguments["BLOCK_M"]


@gluon.jit
def tile_places(stride, ROWS: gl.constexpr, COLUMNS: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, layout))[:, None]
    return rows * stride + gl.arange(0, COLUMNS, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def gluon_transpose(source, target, LAYOUT: gl.constexpr):
    """Stores 16 B of a row in each lane, and loads a column in each warp."""
    by_rows: gl.constexpr = gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0])
    by_columns: gl.constexpr = gl.BlockedLayout([1, 1], [32, 1], [1, 4], [0, 1])
    tile = gl.allocate_shared_memory(gl.float32, [32, 32], LAYOUT)
    tile.store(gl.load(source + tile_places(32, 32, 32, by_rows)))
    gl.store(target + tile_places(32, 32, 32, by_columns), tile.load(by_columns))


@gluon.jit
def gluon_two_tiles(source, target, n_steps, STAGES: gl.constexpr, WIDE: gl.constexpr):
    """The first tile has two stages, is read through a transposed view, and needs another swizzle than the second."""
    by_rows: gl.constexpr = gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0])
    by_elements: gl.constexpr = gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0])
    by_vectors: gl.constexpr = gl.BlockedLayout([1, 4], [32, 1], [1, 4], [0, 1])
    stages = gl.allocate_shared_memory(gl.float32, [2, 32, 32], STAGES)
    wide = gl.allocate_shared_memory(gl.float32, [32, 64], WIDE)
    for step in range(n_steps):
        stages.index(step % 2).store(gl.load(source + tile_places(32, 32, 32, by_rows)))
        turned = stages.index(step % 2).permute((1, 0)).load(by_elements)
        gl.store(target + tile_places(32, 32, 32, by_elements), turned)
    wide.store(gl.load(source + tile_places(64, 32, 64, by_rows)))
    gl.store(target + tile_places(64, 32, 64, by_vectors), wide.load(by_vectors))
