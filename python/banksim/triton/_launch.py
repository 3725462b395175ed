"""A launch in Python as a source: a cache entry, with the grid and the arguments that the program takes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .._source import Source
from ._memory import Memory, written_arguments
from ._tensor import for_triton
from ._version import UnsupportedTritonError, triton

# Triton cuts a kernel's name to this length for its files.
MAX_FILE_NAME = 150


def leaves(kind: Any, value: Any) -> Iterator[tuple[str, Any]]:
    """The values that reach the kernel, with their types. Triton calls None and 1 constexprs too."""
    if isinstance(kind, tuple):
        for pair in zip(kind, value, strict=True):
            yield from leaves(*pair)
    elif kind != "constexpr":
        yield kind, value


def sizes(numbers: Sequence[int]) -> str:
    return "x".join(str(int(number)) for number in numbers)


class Launch:
    """`code` and `metadata` are the `src` and `metadata` of a compiled kernel. `arguments` include constexprs."""

    def __init__(self, code: Any, metadata: Any, grid: Sequence[int], arguments: Sequence[Any]) -> None:
        signature = getattr(code, "signature", {})
        if len(signature) != len(arguments):
            raise UnsupportedTritonError(f"it launches {code.name} with {len(arguments)} of {len(signature)} arguments")
        cache = triton.runtime.cache.get_cache_manager(metadata.hash)
        cubin = cache.get_file(f"{code.name[:MAX_FILE_NAME]}.cubin")
        if cubin is None:
            raise UnsupportedTritonError(f"its cache holds no cubin of {code.name}")
        self._entry = Path(cubin).resolve().parent
        self._grid = tuple(map(int, grid))
        self._arguments = [
            (name, *leaf)
            for name, value in zip(signature, arguments, strict=True)
            for leaf in leaves(signature[name], for_triton(value))
        ]

    def source(self, gpu: str, memory: Memory) -> Source:
        buffers: dict[str, bytes] = {}

        def pointer(tensor: Any) -> str:
            if tensor is None or isinstance(tensor, int):
                return "_" if tensor else "0"
            contents, offset = memory.contents(tensor)
            entry = "_"
            if contents:
                entry = f"@<tensor{len(buffers)}>"
                buffers[entry[1:]] = contents
            return f"offset({offset},{entry})" if offset else entry

        def text(kind: str, value: Any) -> str:
            if kind.startswith("tensordesc"):
                rounding = " round=tf32" if getattr(value, "round_f32_to_tf32", False) else ""
                return (
                    f"descriptor({sizes(value.shape)} strides={sizes(value.strides)} padding={value.padding}{rounding} "
                    f"data={pointer(value.base)})"
                )
            if kind.startswith("*"):
                return pointer(value)
            return repr(float(value)) if kind.startswith(("f", "bf")) else str(int(value))

        arguments = [text(kind, value) for _, kind, value in self._arguments]
        return Source(self._entry, gpu=gpu, grid=self._grid, args=arguments, buffers=buffers)

    def mark_written(self, memory: Memory) -> None:
        written = written_arguments(self._entry)
        for name, kind, value in self._arguments:
            if written is None or name in written:
                memory.mark_written(value.base if kind.startswith("tensordesc") else value)
