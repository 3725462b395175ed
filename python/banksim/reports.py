"""The program's JSON as typed objects. A key that a class does not declare is an attribute all the same."""

import copy
import functools
import html
import json
import re
import types
import typing
from collections.abc import Callable, KeysView
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ._source import Output, Source, layout, run

R = TypeVar("R", bound="Result")


def converted(value: Any, hint: Any) -> Any:
    if isinstance(hint, types.UnionType):
        hint = typing.get_args(hint)[0]
    if isinstance(value, list):
        element = (typing.get_args(hint) or [None])[0]
        return [converted(item, element) for item in value]
    if isinstance(value, dict) and typing.get_origin(hint) is not dict:
        return (hint or Record)(value)
    return value


hints_of: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)


class Record:
    """A JSON object whose keys are attributes. A declared key that is absent is None; `global` is `global_`."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def to_dict(self) -> dict[str, Any]:
        """What the program prints with --json."""
        return copy.deepcopy(self._values)

    def keys(self) -> KeysView[str]:
        return self._values.keys()

    def __getitem__(self, key: str) -> Any:
        return copy.deepcopy(self._values[key])

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self._values == other._values

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._values]

    def __repr__(self) -> str:
        members = (
            f"{key}=<list of {len(value)}>" if value and isinstance(value, list) and isinstance(value[0], dict)
            else f"{key}={getattr(self, key)!r}"
            for key, value in self._values.items()
        )  # fmt: skip
        return f"{type(self).__name__}({', '.join(members)})"

    # Hidden from type checkers, so that they still find a misspelt attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            key, hints = name.removesuffix("_"), hints_of(type(self))
            if name.startswith("_") or (key not in self._values and name not in hints):
                raise AttributeError(f"{type(self).__name__} has no {name!r}", name=name, obj=self)
            value = self.__dict__[name] = converted(self._values.get(key), hints.get(name, hints.get(key + "_")))
            return value


@functools.cache
def options_of_the_page() -> set[str]:
    """The help names all that describe a source."""
    source_flags = run("plot", layout("", help=True)).text.partition("Source options:")[2]
    return {name.replace("-", "_") for name in re.findall(r" --?([\w-]+)", source_flags)} | {"at", "by", "buffers"}


def framed(page: str) -> str:
    """A notebook runs a page's scripts, and keeps its styles apart, only in a frame."""
    return (
        f'<iframe sandbox="allow-scripts" title="banksim" srcdoc="{html.escape(page)}" '
        'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
    )


class Result(Record):
    """What a command returns. It prints as the program's text, and shows the page in a notebook."""

    _output: Output
    _source: Source | None

    @classmethod
    def _from_output(cls: type[R], output: Output, source: Source) -> R:
        result = cls(json.loads(output.json))
        result._output, result._source = output._replace(json=b""), source
        return result

    @property
    def passed(self) -> bool:
        """False if a check failed, such as `max_conflicts` or `baseline`."""
        return self._output.passed

    def __str__(self) -> str:
        return (self._output.text + self._output.warnings).rstrip("\n") or json.dumps(self._values, indent=2)

    __repr__ = __str__

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets the figures, and not the arrays behind them."""
        return {"_values": self._values, "_output": self._output, "_source": None}

    def _repr_html_(self) -> str | None:
        """The page reads the source again, so there is none of a program, which would run a second time."""
        from ._commands import plot

        if self._source is None or any(map(self._source.options.get, ("run", "in_place", "sweep", "schedule"))):
            return None
        source = Source(self._source)
        source.options = {name: value for name, value in source.options.items() if name in options_of_the_page()}
        return plot(source)._repr_html_()


class Plot(NamedTuple):
    """A picture or the page. A notebook shows it."""

    format: str
    data: bytes
    path: Path | None

    def __repr__(self) -> str:
        return f"Plot({self.path or self.format}, {len(self.data):,} bytes)"

    def _repr_html_(self) -> str | None:
        return framed(self.data.decode()) if self.format.startswith("htm") else None

    def _repr_png_(self) -> bytes | None:
        return self.data if self.format == "png" else None

    def _repr_svg_(self) -> str | None:
        return self.data.decode() if self.format == "svg" else None


class Totals(Record):
    requests: int
    wavefronts: int
    conflicts: int
    cycles: int
    bytes_used: int
    bulk_bytes: int


class Subtotal(Record):
    requests: int
    wavefronts: int
    conflicts: int


class Subtotals(Record):
    loads: Subtotal
    stores: Subtotal
    atomics: Subtotal | None
    cp_async: Subtotal | None
    mma: Subtotal | None


class IfRun(Record):
    wavefronts: float
    conflicts: float


class Site(Totals):
    at: str
    op: str | None
    pc: int | None
    frames: list[str] | None
    basis: str
    mean: float
    spread: float
    worst: int
    if_run: IfRun | None
    time_lost_us: float | None
    callers: "list[Site] | None"


class Note(Record):
    kind: str
    at: str | None
    op: str | None
    text: str
    count: int


class Sectors(Record):
    load_sectors: int
    store_sectors: int
    ideal_load_sectors: int
    ideal_store_sectors: int
    basis: str
    complete: bool


class Floors(Record):
    """These need `gpu`."""

    floor_cycles: int | None
    floor_us: float | None
    issue_floor_cycles: int | None
    arithmetic_floor_cycles: int | None
    bound_by: str | None
    time_us: float | None
    time_without_conflicts_us: float | None


class TimeDetails(Record):
    basis: str
    bound_by: str
    bound_by_without_conflicts: str
    assumption: str | None


class Kernel(Floors):
    name: str
    launches: int
    grid: list[int] | None
    block: list[int] | None
    registers: int | None
    sampled: bool | None
    shared_bytes: int | None
    blocks_per_sm: int | None
    limited_by: str | None
    occupancy: float | None
    time: TimeDetails | None
    time_unknown: str | None
    global_: Sectors | None
    total: Totals
    subtotals: Subtotals
    sites: list[Site]
    notes: list[Note]


class Program(Record):
    exit_status: int
    computed: bool


class Report(Result):
    arch: str
    gpu: str | None
    complete: bool
    unmodelled: list[str]
    program: Program | None
    total: Totals
    subtotals: Subtotals
    kernels: list[Kernel]


class SweepPoint(Record):
    values: dict[str, int]
    best: bool
    error: str | None
    total: Totals | None
    shared_bytes: int | None
    basis: str | None
    complete: bool | None
    time_us: float | None


class Sweep(Result):
    arch: str
    parameters: list[str]
    best: SweepPoint
    points: list[SweepPoint]
    notes: list[str]


class Lane(Record):
    lane: int
    address: int
    element: str | None
    bank: int
    phase: int
    wavefront: int


class Request(Record):
    wavefronts: int
    conflicts: int
    cycles: int
    phases: int
    lanes: list[Lane]


class ExplainedSite(Totals):
    kernel: str
    at: str
    caller: str | None
    op: str
    pc: int | None
    basis: str
    cause: str
    worst: Request | None


class Explanation(Result):
    arch: str
    complete: bool
    subtotals: Subtotals
    hint: str | None
    sites: list[ExplainedSite]


class Load(Record):
    pc: int
    at: str
    op: str
    kind: str
    latency_cycles: int | None
    exposed_cycles: int | None


class Schedule(Result):
    kernel: str
    basis: str
    loads: list[Load]


class Code(Record):
    c: str | None
    cute: str | None
    tma: str | None
    wgmma: str | None
    triton: str | None


class Fix(Record):
    kind: str
    title: str
    layout: str | None
    bytes_added: int
    after: Totals
    blocks_per_sm: int | None
    warning: str | None
    code: Code
    vec: int | None
    per_phase: int | None
    max_phase: int | None


class Array(Record):
    name: str
    shape: list[int]
    basis: str
    before: Totals
    advice: str | None
    patched: bool | None
    refusal: str | None
    fixes: list[Fix]


class KernelState(Totals, Floors):
    blocks_per_sm: int | None


class KernelFixes(Record):
    name: str
    before: KernelState
    after: KernelState
    bytes_added: int
    arrays: list[Array]
    other_conflicts: list[str] | None
    advice: str | None


class Verified(Record):
    recompiled: bool
    same_results: bool
    text: str | None


class Patch(Record):
    files: list[str]
    dynamic_bytes_added: int
    notes: list[str]


class Candidate(Record):
    title: str
    chosen: bool
    conflicts: int | None
    cycles: int | None
    time_us: float | None
    why: str | None


class Fixes(Result):
    arch: str
    complete: bool
    before: Totals
    after: Totals
    verified: Verified
    diff: str | None
    patch: Patch | None
    candidates: list[Candidate] | None
    warnings: list[str]
    kernels: list[KernelFixes]

    def _repr_html_(self) -> str:
        """The page lacks the patch."""
        return f"<pre>{html.escape(str(self))}</pre>{super()._repr_html_() or ''}"
