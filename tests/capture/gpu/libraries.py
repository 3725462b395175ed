"""Launches library kernels for capture to be checked on: `python3 libraries.py NAME...`."""

import sys

import torch
import triton
import triton.language as tl
from torch.nn.attention import SDPBackend, sdpa_kernel


def random(*shape, dtype=torch.float32):
    """Drawn on the CPU, so that every run has the same data and no other kernel."""
    return torch.randn(*shape, generator=torch.Generator().manual_seed(1)).to(dtype).cuda()


def sgemm():
    random(1024, 1024) @ random(1024, 1024)


def wgmma():
    random(1024, 1024, dtype=torch.bfloat16) @ random(1024, 1024, dtype=torch.bfloat16)


def attention():
    q = random(2, 8, 1024, 64, dtype=torch.float16)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        torch.nn.functional.scaled_dot_product_attention(q, q, q)


def sort():
    torch.sort(random(8, 2048))


@triton.jit
def triton_matmul(a, b, c, N: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for k in range(0, N, TILE):
        inner = k + tl.arange(0, TILE)
        total += tl.dot(tl.load(a + rows[:, None] * N + inner), tl.load(b + inner[:, None] * N + columns))
    tl.store(c + rows[:, None] * N + columns, total)


def matmul():
    a = random(512, 512, dtype=torch.float16)
    triton_matmul[(16, 16)](a, a, torch.empty(512, 512, device="cuda"), 512, 32)


for name in sys.argv[1:]:
    globals()[name]()
    torch.cuda.synchronize()
    print(name, "ran")
