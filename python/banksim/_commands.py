"""The program's commands. Each takes that command's flags as keywords, with _ for -."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, overload

from ._source import Source, SourceLike, run
from .reports import Explanation, Fixes, Plot, Report, Schedule, Sweep


@overload
def predict(source: SourceLike, *, sweep: Mapping[str, Any] | Sequence[str], **options: Any) -> Sweep: ...
@overload
def predict(source: SourceLike, *, sweep: None = None, **options: Any) -> Report: ...
def predict(source: SourceLike, **options: Any) -> Report | Sweep:
    """Counts wavefronts and conflicts, site by site. With `sweep={"PAD": range(9)}`, tries each value of a macro.

    >>> predict("gemm.cu", kernel="sgemm", grid=(16, 16), block=256, args=["_", "_", "_", 2048], gpu="h100")
    """
    whole = Source(source, **options)
    return (Sweep if whole.options.get("sweep") else Report)._from_output(run("predict", whole), whole)


@overload
def explain(source: SourceLike, *, schedule: Literal[True], **options: Any) -> Schedule: ...
@overload
def explain(source: SourceLike, *, schedule: Literal[False] = False, **options: Any) -> Explanation: ...
def explain(source: SourceLike, **options: Any) -> Explanation | Schedule:
    """Shows the worst request of the costliest site, or of those that `at` names, and says what causes its cost."""
    whole = Source(source, **options)
    return (Schedule if whole.options.get("schedule") else Explanation)._from_output(run("explain", whole), whole)


def fix(source: SourceLike, **options: Any) -> Fixes:
    """Searches for better layouts. No file changes unless `output` or `in_place` asks for that."""
    whole = Source(source, **options)
    return Fixes._from_output(run("fix", whole), whole)


def plot(source: SourceLike, output: "str | os.PathLike[str] | None" = None, **options: Any) -> Plot:
    """Draws a .png, .svg or .pdf picture, or writes an .html page.

    Without `output` no file is left. The result is then a PNG if `kind` or `sweep` is given, and else the page.
    """
    whole = Source(source, **options)
    if output is None:
        name = "plot.png" if whole.options.get("kind") or whole.options.get("sweep") else "plot.html"
        with tempfile.TemporaryDirectory(prefix="banksim-") as folder:
            return plot(whole, Path(folder, name))._replace(path=None)
    path = Path(output)
    run("plot", Source(whole, output=path))
    return Plot(path.suffix[1:].lower(), path.read_bytes(), path)
