"""Pricing addresses directly."""

import array
import ctypes
from collections.abc import Iterator
from numbers import Integral
from typing import Any

from ._library import CCost, InputError, checked, lib, to_c
from ._options import as_bytes, is_list
from .reports import Record

LANES = 32
BASES = ("measured", "published", "assumed", "estimate", "data-dependent")
COUNTS = ("requests", "wavefronts", "conflicts", "cycles", "bytes_used")


class EachCost(Record):
    """One number for each request."""

    wavefronts: list[int]
    conflicts: list[int]
    cycles: list[int]
    bytes_used: list[int]


class Cost(Record):
    requests: int
    wavefronts: int
    conflicts: int
    cycles: int
    bytes_used: int
    basis: str
    each: EachCost | None


def flattened(values: Any) -> Iterator[int]:
    for value in values:
        if is_list(value):
            row = list(flattened(value))
            if len(row) % LANES:
                raise InputError(f"a request has {LANES} lanes, not {len(row)}")
            yield from row
        else:
            yield value


def lane_values(values: Any, name: str, code: str) -> Any:
    """As unsigned integers of the `array` module's type `code`, in rows of 32."""
    limit = 1 << 8 * array.array(code).itemsize
    problem = InputError(f"{name} must be whole numbers from 0 to {limit - 1}")
    if hasattr(values, "__array__"):
        values = values.__array__()
        if values.ndim > 1 and values.shape[-1] != LANES:
            raise InputError(f"a request has {LANES} lanes, not {values.shape[-1]}")
        if values.dtype.kind not in "biu" or (values.size and not 0 <= int(values.min()) <= int(values.max()) < limit):
            raise problem
        return values.astype(code, copy=False).reshape(-1)
    try:
        return array.array(code, flattened(values))
    except (OverflowError, TypeError):
        raise problem from None


def lane_masks(active: Any, n_requests: int) -> Any:
    if isinstance(active, Integral):
        return lane_values([int(active)], "a mask", "I") * n_requests
    flags = bytes(lane_values(active, "active", "B")).translate(b"0" + b"1" * 255)
    masks = array.array("I", (int(flags[at : at + LANES][::-1], 2) for at in range(0, len(flags), LANES)))
    if len(flags) not in (LANES, n_requests * LANES):
        raise InputError(f"active must have {LANES} flags, or one for each address")
    return masks * n_requests if len(masks) == 1 else masks


def price(
    addresses: Any,
    op: str = "LDS",
    *,
    arch: str | None = None,
    active: Any = None,
    global_addresses: Any = None,
    each: bool = False,
) -> Cost:
    """Sums the cost of requests, each given as the shared byte addresses of a warp's 32 lanes.

    `op` is a SASS instruction, such as "STS.128". `active` is a bit mask or a flag for each lane.
    `global_addresses` are the sources of a cp.async. With `each`, the result also lists every request's cost.

    >>> price([128 * lane for lane in range(32)]).wavefronts
    32
    """
    shared = lane_values(addresses, "addresses", "I")
    n_requests, rest = divmod(len(shared), LANES)
    if rest:
        raise InputError(f"a request has {LANES} lanes, and there are {len(shared)} addresses")
    masks = None if active is None else lane_masks(active, n_requests)
    sources = None if global_addresses is None else lane_values(global_addresses, "global_addresses", "Q")
    if sources is not None and len(sources) != len(shared):
        raise InputError("there must be a global address for each shared one")

    rows = [None if values is None else as_bytes(values) for values in (masks, shared, sources)]
    total, costs = CCost(), (CCost * n_requests)() if each else None
    instruction = checked(lib.banksim_instruction_new, to_c(op), None if arch is None else to_c(arch))
    try:
        checked(lib.banksim_price_batch, instruction, n_requests, *rows, costs, total)
    finally:
        lib.banksim_instruction_free(instruction)

    values = {name: getattr(total, name) for name in COUNTS} | {"basis": BASES[total.basis]}
    if costs is not None:
        words, stride = array.array("Q", bytes(costs)), ctypes.sizeof(CCost) // 8
        values["each"] = {name: words[i::stride].tolist() for i, name in enumerate(COUNTS) if name != "requests"}
    return Cost(values)
