"""Prices Triton and Gluon kernels without a GPU, and prunes an autotuner's configurations.

>>> with banksim.triton.offline("h100") as run:
...     a = banksim.triton.Tensor((1024, 1024), "float16")
...     kernel[grid](a, a, 1024, BLOCK=128)
>>> run.report.total.conflicts
"""

from ._offline import Run, offline
from ._tensor import Tensor
from ._tuning import predicted_times, prune
from ._version import UnsupportedTritonError

__all__ = ["Run", "Tensor", "UnsupportedTritonError", "offline", "predicted_times", "prune"]
