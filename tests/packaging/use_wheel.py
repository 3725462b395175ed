"""Run by pip.sh, in an environment that has only the wheel."""

import array
import sys

import banksim

assert banksim.__file__.startswith(sys.prefix)
assert banksim.predict(banksim.layout("__shared__ float t[32][32]; load(t[lane][0]);")).total.conflicts == 31

launch = {"block": 32, "args": ["_", array.array("i", range(32)), 8]}
assert banksim.predict("gather.cubin", **launch).total.conflicts == 7
# The array's type comes from debug information, so this loads libdw.
assert banksim.fix("gather.cu", **launch).kernels[0].arrays[0].element_type == "float"

with open("/proc/self/maps") as maps:
    loaded = {line.split(maxsplit=5)[5] for line in maps if "glib-2" in line or "libdw" in line}
assert len(loaded) == 2 and all("/bundled/" in path for path in loaded), loaded
