"""What is known of the tensors' contents, from one launch to the next."""

import ctypes
import functools
import re
from pathlib import Path
from typing import Any, NamedTuple

from ._tensor import Tensor

# A GPU's tensor is fetched only if it may be a table of indices or lengths.
MAX_FETCHED_BYTES = 16 << 20

VALUE = r"%[\w.$-]+"
PARAMETER = re.compile(rf'({VALUE}): !(?:tt\.ptr|tt\w*\.tensordesc)[^%]*? loc\("(\w+)[^"]*"[()]')
WRITE = re.compile(
    r"\btt\w*\.(?:store|atomic_\w+|(?:descriptor|async_tma)_(?:store|reduce|scatter|copy_local_to_global))\b"
)
CALL = re.compile(r"\btt\.(?:call|elementwise_inline_asm|extern_elementwise)\b")
LOAD = re.compile(r"= tt\w*\.(?:\w+_)?(?:load|gather)\b")


@functools.cache
def written_arguments(entry: Path) -> frozenset[str] | None:
    """The names of the arguments whose tensors the kernel may write. None if that may be any of them."""
    paths = [*entry.glob("*.ttir"), *entry.glob("*.ttgir")]
    if not paths:
        return None
    origins: dict[str, set[str]] = {}  # the arguments that a value may point into
    written: set[str] = set()
    carried: dict[int, list[str]] = {}  # a loop's variables, by the indentation of its body
    turns: list[tuple[set[str], set[str]]] = []  # a variable's origins on the first trip and on the next
    for line in paths[0].read_text().splitlines():
        if "tt.func public" in line:
            origins = {value: {name} for value, name in PARAMETER.findall(line)}
            continue
        values = re.findall(VALUE, line)
        result = values.pop(0) if line.lstrip().startswith("%") else ""
        reached = {name for value in values for name in origins.get(value, ())}
        if WRITE.search(line) and values:
            if not origins.get(values[0]):
                return None
            written |= origins[values[0]]
        elif CALL.search(line):
            written |= reached
        origins[result] = set() if LOAD.search(line) or WRITE.search(line) else reached
        starts = dict(re.findall(rf"({VALUE}) = ({VALUE})", line.partition("iter_args")[2] or line))
        origins |= {variable: origins.get(start, set()) for variable, start in starts.items()}
        indentation = len(line) - len(line.lstrip())
        carried[indentation + 2] = list(starts)
        if "scf.yield" in line:
            pairs = zip(carried.get(indentation, ()), values, strict=False)
            turns += [(origins[variable], origins.get(value, set())) for variable, value in pairs]
    # A loop may swap its pointers, as between two buffers.
    while more := {name for first, later in turns if first & written for name in later - written}:
        written |= more
    return frozenset(written)


class Allocation(NamedTuple):
    """The memory that a tensor is a view of."""

    owner: Any  # keeps the address from being used again
    address: int
    size_bytes: int
    is_on_gpu: bool = False


class Memory:
    """No kernel computes anything here, so what one may have written is unknown until the host replaces it all."""

    def __init__(self) -> None:
        self._contents: dict[int, tuple[Allocation, bytes]] = {}
        self._stale: set[int] = set()

    def contents(self, tensor: Any) -> tuple[bytes | None, int]:
        """The bytes of the tensor's allocation if they are known, and where the tensor starts in them."""
        tensor = unwrapped(tensor)
        allocation = allocation_of(tensor)
        if allocation is None:
            return None, offset_bytes(tensor)
        fetched = allocation.owner.cpu() if allocation.is_on_gpu else None
        now = view_of(allocation.address if fetched is None else fetched.data_ptr(), allocation.size_bytes)
        _, last = self._contents.get(allocation.address, (None, None))
        if last is not None and allocation.address in self._stale:
            if not differ_everywhere(last, memoryview(now), tensor.element_size()):
                return None, offset_bytes(tensor)
            self._stale.remove(allocation.address)
        # startswith() compares without a copy.
        if last is None or len(last) != len(now) or not last.startswith(now):
            last = bytes(now)
            self._contents[allocation.address] = allocation, last
        return last, offset_bytes(tensor)

    def mark_written(self, tensor: Any) -> None:
        if (allocation := allocation_of(unwrapped(tensor))) is not None:
            self._stale.add(allocation.address)


def differ_everywhere(before: bytes, now: memoryview, element_bytes: int) -> bool:
    """An element that looks as it did may be one that the host left as the kernel wrote it."""
    elements = (slice(start, start + element_bytes) for start in range(0, len(before), element_bytes))
    return all(before[element] != bytes(now[element]) for element in elements)


def view_of(address: int, size_bytes: int) -> "ctypes.Array[ctypes.c_char]":
    return (ctypes.c_char * size_bytes).from_address(address)


def unwrapped(tensor: Any) -> Any:
    """The tensor behind triton.reinterpret()."""
    return tensor.base if type(tensor).__name__ == "TensorWrapper" else tensor


def offset_bytes(tensor: Any) -> int:
    if isinstance(tensor, Tensor):
        return tensor._offset_bytes
    return int(tensor.storage_offset() * tensor.element_size()) if hasattr(tensor, "storage_offset") else 0


def allocation_of(tensor: Any) -> Allocation | None:
    """None where the contents are never known."""
    if isinstance(tensor, Tensor) and tensor._storage is not None:
        return Allocation(tensor._storage, tensor._storage.ctypes.data, tensor._storage.nbytes)
    if getattr(tensor, "is_cpu", False) and (storage := tensor.untyped_storage()).device.type == "cpu":
        return Allocation(storage, storage.data_ptr(), storage.nbytes())
    if getattr(tensor, "is_cuda", False) and not tensor.dtype.is_floating_point:
        storage = tensor.untyped_storage()
        if storage.nbytes() <= MAX_FETCHED_BYTES:
            return Allocation(storage, storage.data_ptr(), storage.nbytes(), is_on_gpu=True)
    return None
