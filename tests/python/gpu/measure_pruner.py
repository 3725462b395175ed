"""Measures every configuration of a matmul on a GPU, and compares the pruner's five with the fastest.

It needs PyTorch. It prints a line for each size, and writes all times to the JSON file that its argument names.
"""

import itertools
import json
import sys
import time
from pathlib import Path

import banksim.triton
import torch
import triton

sys.path.insert(0, str(Path(__file__).parents[1]))
from triton_kernels import matmul, matmul_grid

KEPT = 5
SIZES = [(1024, 1024, 1024), (2048, 2048, 2048), (4096, 4096, 4096), (512, 4096, 4096), (8192, 1024, 512)]
TILES = [(32, 64, 2), (64, 64, 4), (64, 128, 4), (128, 64, 4), (128, 128, 4), (128, 128, 8), (64, 256, 4), (128, 256, 8), (256, 128, 8)]  # fmt: skip
CONFIGS = [
    triton.Config({"BLOCK_M": rows, "BLOCK_N": columns, "BLOCK_K": depth}, num_warps=warps, num_stages=stages)
    for (rows, columns, warps), (depth, stages) in itertools.product(TILES, [(32, 2), (32, 4), (64, 3), (64, 4)])
]


def measured_us(config, arguments):
    """As the autotuner measures: the median, with L2 cleared before each launch."""
    launch = matmul[matmul_grid]
    return 1000 * triton.testing.do_bench(
        lambda: launch(*arguments, **config.all_kwargs()), 5, 25, return_mode="median"
    )


def compare(m, n, k):
    a, b, c = (torch.randn(shape, dtype=torch.float16, device="cuda") for shape in [(m, k), (k, n), (m, n)])
    arguments = (a, b, c, m, n, k)
    kernel = banksim.triton.prune(keep=KEPT)(triton.autotune(CONFIGS, key=[])(matmul))
    started = time.perf_counter()
    predicted = banksim.triton.predicted_times(kernel, matmul_grid, *arguments)
    seconds = time.perf_counter() - started
    kernel[matmul_grid](*arguments)
    torch.testing.assert_close(c, a @ b, rtol=0.01, atol=0.5)
    kept = list(kernel.configs_timings)
    measured = {config: measured_us(config, arguments) for config in CONFIGS}
    loss = min(measured[config] for config in kept) / min(measured.values()) - 1
    print(
        f"{m} x {n} x {k}: the best of {len(kept)} in {len(CONFIGS)} is {loss:.1%} slower; predicted in {seconds:.1f} s"
    )
    return [
        {"size": [m, n, k], **config.all_kwargs(), "predicted_us": predicted[config], "measured_us": measured[config]}
        for config in CONFIGS
    ]


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps([row for size in SIZES for row in compare(*size)]))
