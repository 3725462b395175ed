"""Run by pip.sh, in an environment that has only the wheel."""

import array
import sys

import banksim
import banksim.triton
import triton
import triton.language as tl

assert banksim.__file__.startswith(sys.prefix)
assert banksim.predict(banksim.layout("__shared__ float t[32][32]; load(t[lane][0]);")).total.conflicts == 31

launch = {"block": 32, "args": ["_", array.array("i", range(32)), 8]}
assert banksim.predict("gather.cubin", **launch).total.conflicts == 7
# The array's type comes from debug information, so this loads libdw.
assert banksim.fix("gather.cu", **launch).kernels[0].arrays[0].element_type == "float"


@triton.jit
def transpose(x, y, n: tl.constexpr):
    i, j = tl.arange(0, n)[:, None], tl.arange(0, n)[None, :]
    tl.store(y + j * n + i, tl.load(x + i * n + j))


with banksim.triton.offline("h100") as run:
    tile = banksim.triton.Tensor((32, 32), "float32")
    transpose[(3,)](tile, tile, 32)
assert run.report.complete and run.report.total.wavefronts == 3 * 64, run.report

with open("/proc/self/maps") as maps:
    loaded = {line.split(maxsplit=5)[5] for line in maps if "glib-2" in line or "libdw" in line}
assert len(loaded) == 2 and all("/bundled/" in path for path in loaded), loaded
