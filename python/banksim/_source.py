"""What a command reads, and the call of the library that runs the command."""

import ctypes
import functools
import os
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeAlias

from ._library import checked, from_c, lib, to_c
from ._options import as_bytes, flags_of, words_of

SourceLike: TypeAlias = "Source | str | os.PathLike[str] | bytes | Sequence[SourceLike]"


class Cache:
    def __init__(self) -> None:
        self.pointer = lib.banksim_cache_new()

    def __del__(self, free: Any = lib.banksim_cache_free) -> None:
        free(self.pointer)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, ()


class Source:
    """A path, the contents of a file such as a cubin, or a list of sources, with options for every use of it.

    With `keep`, a file is compiled once for all calls, until it or a compiler's option changes.
    """

    def __init__(self, source: SourceLike, *, keep: bool = False, **options: Any) -> None:
        self._content: str | bytes | list[Source]
        self._is_layout = False
        self._cache = Cache() if keep else None
        self.options: dict[str, Any] = options
        if isinstance(source, Source):
            self._content, self._is_layout = source._content, source._is_layout
            self._cache = source._cache or self._cache
            self.options = source.options | options
            for name in source.options.keys() & options.keys():
                if isinstance(source.options[name], dict) and isinstance(options[name], dict):
                    self.options[name] = source.options[name] | options[name]
        elif isinstance(source, (str, bytes, os.PathLike)):
            self._content = os.fspath(source)
        elif isinstance(source, (list, tuple)):
            self._content = [Source(part, keep=keep) for part in source]
        else:
            raise TypeError(
                f"a source is a path, bytes, a banksim.layout() or a list of those, not a {type(source).__name__}; "
                "banksim.price() takes an array of addresses"
            )

    def __repr__(self) -> str:
        content = f"<{len(self._content)} bytes>" if isinstance(self._content, bytes) else repr(self._content)
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"{'layout' if self._is_layout else 'Source'}({content}{options})"

    def _open(self, buffers: Mapping[str, Any], stack: ExitStack) -> int:
        """A BanksimSource, which lives as long as `stack`."""
        pointer: int
        if isinstance(self._content, list):
            parts = [part._open_with_options(stack) for part in self._content]
            pointer = lib.banksim_source_list((ctypes.c_void_p * len(parts))(*parts), len(parts))
        elif isinstance(self._content, bytes):
            path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory(prefix="banksim-")), "source")
            with open(path, "wb") as file:
                file.write(self._content)
            pointer = lib.banksim_source_file(to_c(path))
        else:
            pointer = (lib.banksim_source_layout if self._is_layout else lib.banksim_source_file)(to_c(self._content))
        stack.callback(lib.banksim_source_free, pointer)
        if self._cache is not None and isinstance(self._content, str):
            lib.banksim_source_set_cache(pointer, self._cache.pointer)
        for name, array in buffers.items():
            contents = as_bytes(array)
            stack.callback(id, contents)  # The library does not copy it, so the stack keeps it alive.
            lib.banksim_source_set_buffer(pointer, to_c(name), contents, len(contents))
        return pointer

    def _open_with_options(self, stack: ExitStack) -> int:
        buffers: dict[str, Any] = {}
        flags = list(flags_of(self.options, buffers))
        pointer = self._open(buffers, stack)
        for name, value in flags:
            checked(lib.banksim_source_set, pointer, to_c(name), to_c("1" if value is None else value))
        return pointer


def layout(text: str, **options: Any) -> Source:
    """A layout given as text, like the program's -e."""
    source = Source(text, **options)
    source._is_layout = True
    return source


class Output(NamedTuple):
    passed: bool
    text: str
    warnings: str
    json: bytes


def run_here(command: str, source: Source, cancelled: ctypes.c_int) -> Output:
    buffers: dict[str, Any] = {}
    words = [to_c(word) for word in words_of(source.options, buffers)]
    with ExitStack() as stack:
        pointer = source._open(buffers, stack)
        lib.banksim_source_set_cancel(pointer, cancelled)
        result = checked(lib.banksim_run, pointer, to_c(command), (ctypes.c_char_p * (len(words) + 1))(*words))
        stack.callback(lib.banksim_result_free, result)
        got = result.contents
        text = from_c(ctypes.string_at(got.text, got.text_bytes))
        return Output(got.passed, text, from_c(got.warnings), got.json or b"{}")


@functools.cache
def worker(_process_id: int) -> ThreadPoolExecutor:
    """A new thread for each call would cost more than a layout does. A forked process needs its own."""
    return ThreadPoolExecutor(1, "banksim")


def run(command: str, source: Source) -> Output:
    """Python handles Ctrl-C only on the main thread, and not while that is in C. So the main thread only waits."""
    cancelled = ctypes.c_int(0)
    main = threading.main_thread()
    if threading.current_thread() is not main or not main.is_alive():
        return run_here(command, source, cancelled)

    calls = []
    try:
        calls.append(worker(os.getpid()).submit(run_here, command, source, cancelled))
        # The timeout serves a signal that another thread received, and _thread.interrupt_main().
        while not wait(calls, 0.1).done:
            pass
    except BaseException:
        cancelled.value = 1
        wait(calls)
        raise
    return calls[0].result()
