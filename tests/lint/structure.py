"""Checks the direction of includes, that no two headers define a type of the same name, and that only the program prints.

Run from the repository's root, with the C and CUDA files as arguments.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include from itself and from those before it.
FOLDERS = [
    "sim/base",
    "sim/model",
    "sim/array",
    "sim/trace",
    "sim/layout",
    "sim/sass",
    "sim/capture",
    "sim/host",
    "sim/analysis",
    "sim/source",
    "sim/timing",
    "sim/fix",
    "sim/validate",
    "sim/report",
    "plots",
    "sim/command",
    "sim/api",
    "sim/cli",
    "cuda",
    "packaging",
    "docs",
    "tests",
]
INCLUDE_PATH = ["sim", ".", "sim/api", "cuda", "tests"]

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<](.+?)[">]', re.MULTILINE)
TYPEDEF = re.compile(
    r"""^\}[^;\n]*?(\w+);                   # the end of a struct, union or enum
      | ^typedef\b[^;(]*?\(\*(\w+)\)        # a pointer to a function
      | ^typedef\b[^;(\n]*?(\w+)(?:[;(\[]|\ __attribute__)  # anything else on one line
    """,
    re.MULTILINE | re.VERBOSE,
)
PRINTING = re.compile(r"^(?! */?\*)[^\"\n]*?\b(stdout|stderr|(?:printf|puts|putchar|exit)(?=\())\b", re.MULTILINE)


def folder_of(path: str) -> str | None:
    return next((folder for folder in FOLDERS if path.startswith(folder + "/")), None)


def find_header(name: str, includer: str) -> str | None:
    """Returns None for a system header."""
    candidates = (os.path.normpath(Path(folder, name)) for folder in [os.path.dirname(includer), *INCLUDE_PATH])
    return next(filter(os.path.isfile, candidates), None)


def place(path: str, match: re.Match[str]) -> str:
    line = match.string.count("\n", 0, match.start()) + 1
    return f"{path}:{line}"


def backward_includes(texts: dict[str, str]) -> Iterator[str]:
    for path, text in texts.items():
        folder = folder_of(path)
        if folder is None:
            yield f"{path}: its folder has no place in the order; add it to {sys.argv[0]}"
            continue
        for match in INCLUDE.finditer(text):
            used = folder_of(find_header(match[1], path) or "")
            if used is not None and FOLDERS.index(used) > FOLDERS.index(folder):
                yield f"{place(path, match)}: {folder} may not include {match[1]}, since {used} comes after it"


def repeated_types(texts: dict[str, str]) -> Iterator[str]:
    first_places: dict[str, str] = {}
    for path, text in texts.items():
        for match in TYPEDEF.finditer(text if path.endswith(".h") else ""):
            name = next(filter(None, match.groups()))
            first = first_places.setdefault(name, place(path, match))
            if not first.startswith(path + ":"):
                yield f"{place(path, match)}: the type {name} is also defined at {first}"


def printing_in_library(texts: dict[str, str]) -> Iterator[str]:
    for path, text in texts.items():
        for match in PRINTING.finditer(text if folder_of(path) in FOLDERS[: FOLDERS.index("sim/cli")] else ""):
            yield f"{place(path, match)}: the library may not use {match[1]}; see sim/command/caller.h"


def main() -> int:
    texts = {path: Path(path).read_text(errors="replace") for path in sys.argv[1:]}
    problems = [*backward_includes(texts), *repeated_types(texts), *printing_in_library(texts)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
