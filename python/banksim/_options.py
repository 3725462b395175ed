"""Python values as the program's flags. Only the library knows which flags there are."""

import ctypes
import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

SHAPES = ("grid", "block", "cluster")


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes))


def text_of(value: Any) -> str:
    if isinstance(value, range) and value:
        return f"{min(value[0], value[-1])}..{max(value[0], value[-1])}:{abs(value.step)}"
    if isinstance(value, (bytes, os.PathLike)):
        return os.fsdecode(value)
    if is_list(value):
        return ",".join(map(text_of, value))
    return str(int(value) if isinstance(value, bool) else value)


def as_bytes(array: Any) -> "bytes | ctypes.Array[ctypes.c_char]":
    """The elements in row-major order. They are copied only if they lie otherwise, or are read-only."""
    if isinstance(array, bytes):
        return array
    if hasattr(array, "__array__"):
        array = array.__array__()
        if array.dtype.hasobject:
            raise TypeError("an array of Python objects cannot be a buffer")
        array = array.astype(array.dtype.newbyteorder("="), order="C", copy=False).reshape(-1).view("uint8")
    try:
        view = memoryview(array)
    except TypeError:
        raise TypeError(
            f"a kernel's argument is a number, a string, an array, a tuple or a dict, not a {type(array).__name__}"
        ) from None
    if view.readonly or not view.c_contiguous:
        return view.tobytes()
    return (ctypes.c_char * view.nbytes).from_buffer(view)


def argument_text(value: Any, buffers: dict[str, Any]) -> str:
    """An entry of --args. Arrays are added to `buffers`, under the name that the entry gives them."""
    is_struct = isinstance(value, ctypes.Structure)
    if getattr(value, "shape", None) == () and hasattr(value, "dtype"):
        is_struct = getattr(value.dtype, "names", None) is not None
        value = value if is_struct else value.item()
    if isinstance(value, str):
        return value
    if value is None:
        return "nullptr"
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        return repr(float(value))
    if isinstance(value, os.PathLike):
        return "@" + os.fsdecode(value)
    if isinstance(value, tuple):
        return "{" + ",".join(argument_text(field, buffers) for field in value) + "}"
    if isinstance(value, Mapping):
        return "{" + ",".join(f".{name}={argument_text(field, buffers)}" for name, field in value.items()) + "}"
    name = f"<array{len(buffers) + 1}>"
    buffers[name] = value
    return ("=" if is_struct else "@") + name


def flags_of(options: Mapping[str, Any], buffers: dict[str, Any]) -> Iterator[tuple[str, str | None]]:
    """Each flag's name and value, which is None for a switch."""
    for keyword, value in options.items():
        name = keyword.replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            yield name, None
        elif name == "buffers":
            buffers.update(value)
        elif name == "args" and is_list(value):
            yield name, ",".join(argument_text(argument, buffers) for argument in value)
        elif isinstance(value, Mapping):
            yield from ((name, key if item is None else f"{key}={text_of(item)}") for key, item in value.items())
        elif is_list(value) and name not in SHAPES:
            yield from ((name, text_of(item)) for item in value)
        else:
            yield name, text_of(value)


def words_of(options: Mapping[str, Any], buffers: dict[str, Any]) -> list[str]:
    """`run=[...]` gives the program's own arguments, which come last."""
    program = options.get("run")
    if program is not None and not isinstance(program, bool):
        arguments = map(text_of, program if is_list(program) else [program])
        return [*words_of({**options, "run": True}, buffers), "--", *arguments]
    words = []
    for name, value in flags_of(options, buffers):
        flag = "-" + name if len(name) == 1 else "--" + name
        words += [flag] if value is None else [flag, value] if len(name) == 1 else [f"{flag}={value}"]
    return words
