"""banksim.h, through ctypes."""

import ctypes
import itertools
import os
from collections.abc import Callable
from ctypes import POINTER, Structure, c_bool, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class Error(Exception):
    """What the program would have printed before it failed."""


class InputError(Error, ValueError):
    """A source or an option is wrong."""


class MissingToolError(Error):
    """A tool such as nvcc or gnuplot is not installed."""


TOOL_MISSING = 3


class CError(Structure):
    _fields_ = [("code", c_int), ("message", c_char_p)]


class CCost(Structure):
    _fields_ = [
        *((name, c_uint64) for name in ("requests", "wavefronts", "conflicts", "cycles", "bytes_used")),
        ("basis", c_uint32),
        ("reserved", c_uint32 * 5),
    ]


class CResult(Structure):
    _fields_ = [
        ("passed", c_bool),
        ("text", c_void_p),
        ("text_bytes", c_size_t),
        ("warnings", c_char_p),
        ("json", c_char_p),
    ]


@dataclass(frozen=True)
class Gpu:
    """A GPU that `gpu=` can name."""

    name: str
    arch: str
    n_sms: int
    boost_clock_mhz: int
    memory_bus_bits: int
    memory_gb_per_s: int
    shared_bytes_per_sm: int
    shared_bytes_per_block: int
    threads_per_sm: int
    registers_per_sm: int


class CGpu(Structure):
    _fields_ = [(name, c_char_p if kind is str else c_uint32) for name, kind in Gpu.__annotations__.items()]


ERROR_OUT = POINTER(POINTER(CError))

# The result's type, then the arguments' types.
FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "error_free": (None, POINTER(CError)),
    "instruction_new": (c_void_p, c_char_p, c_char_p, ERROR_OUT),
    "instruction_free": (None, c_void_p),
    "price_batch": (c_bool, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p, c_void_p, POINTER(CCost), ERROR_OUT),
    "source_file": (c_void_p, c_char_p),
    "source_layout": (c_void_p, c_char_p),
    "source_list": (c_void_p, POINTER(c_void_p), c_size_t),
    "source_free": (None, c_void_p),
    "source_set": (c_bool, c_void_p, c_char_p, c_char_p, ERROR_OUT),
    "source_set_buffer": (None, c_void_p, c_char_p, c_void_p, c_size_t),
    "source_set_cancel": (None, c_void_p, POINTER(c_int)),
    "source_set_cache": (None, c_void_p, c_void_p),
    "cache_new": (c_void_p,),
    "cache_free": (None, c_void_p),
    "run": (POINTER(CResult), c_void_p, c_char_p, POINTER(c_char_p), ERROR_OUT),
    "result_free": (None, POINTER(CResult)),
    "gpu_name": (c_char_p, c_size_t),
    "gpu_new": (POINTER(CGpu), c_char_p, ERROR_OUT),
    "gpu_free": (None, POINTER(CGpu)),
}


def find_library() -> str:
    """The wheel puts it under the environment's prefix, and `./dev build` under the checkout."""
    if "BANKSIM_LIBRARY" in os.environ:
        return os.environ["BANKSIM_LIBRARY"]
    for folder in Path(os.path.abspath(__file__)).parents:
        for place in ("libexec/banksim/libbanksim.so", "build/sim/libbanksim.so"):
            if (folder / place).is_file():
                return str(folder / place)
    return "libbanksim.so.0"


def load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(find_library())
        for name, (result, *arguments) in FUNCTIONS.items():
            function = getattr(library, "banksim_" + name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise ImportError(f"{error}; install banksim with pip, or set BANKSIM_LIBRARY to libbanksim.so") from None
    return library


lib = load()


def to_c(text: str) -> bytes:
    if "\0" in text:
        raise InputError(f"{text[:60]!r} holds a null character")
    return os.fsencode(text)


def from_c(text: bytes) -> str:
    return text.decode(errors="replace")


def checked(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls a function whose last parameter takes its error."""
    error = POINTER(CError)()
    result = function(*arguments, ctypes.byref(error))
    if not error:
        return result
    kind = MissingToolError if error.contents.code == TOOL_MISSING else InputError
    message = from_c(error.contents.message)
    lib.banksim_error_free(error)
    raise kind(message)


def version() -> str:
    return from_c(lib.banksim_version())


def gpu(name: str) -> Gpu:
    """What banksim knows of a GPU, such as "h100"."""
    found = checked(lib.banksim_gpu_new, to_c(name))
    values: list[Any] = [getattr(found.contents, field) for field in Gpu.__annotations__]
    lib.banksim_gpu_free(found)
    return Gpu(from_c(values[0]), from_c(values[1]), *values[2:])


def gpus() -> list[Gpu]:
    names = map(lib.banksim_gpu_name, itertools.count())
    return [gpu(from_c(name)) for name in itertools.takewhile(bool, names)]
