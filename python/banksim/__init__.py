"""The cost of CUDA shared-memory accesses, without a GPU.

>>> import banksim
>>> banksim.predict(banksim.layout("__shared__ float t[32][32]; load(t[lane][0]);")).total.wavefronts
32
"""

from ._commands import explain, fix, plot, predict
from ._library import Error, Gpu, InputError, MissingToolError, gpu, version
from ._price import Cost, price
from ._source import Source, layout
from .reports import Explanation, Fixes, Plot, Report, Schedule, Sweep

__all__ = [
    "Cost",
    "Error",
    "Explanation",
    "Fixes",
    "Gpu",
    "InputError",
    "MissingToolError",
    "Plot",
    "Report",
    "Schedule",
    "Source",
    "Sweep",
    "explain",
    "fix",
    "gpu",
    "layout",
    "plot",
    "predict",
    "price",
]

__version__ = version()
