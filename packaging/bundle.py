"""Lays out the wheel's binaries, with a copy of each library that they need beyond those of every Linux system.

The copies get names of their own, so that a process can also load the system's GLib.
"""

import argparse
import re
import shutil
import subprocess
from pathlib import Path

ON_EVERY_SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util|gcc_s|stdc\+\+|cuda))\.so\b")
PARTS = Path("libexec/banksim")
BUNDLED = PARTS / "bundled"  # sim/base/installation.c looks here


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def is_linked(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def needed_by(binary: Path) -> dict[str, Path]:
    """Directly or through another library."""
    found = re.findall(r"^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", output_of("ldd", binary), re.MULTILINE)
    return {name: Path(path) for name, path in found if not ON_EVERY_SYSTEM.match(name)}


def locate(library: str, neighbours: list[Path]) -> Path:
    """A library that is loaded on demand was built here, or lies beside those that are linked."""
    for path in [Path(library), *(neighbour.with_name(Path(library).name) for neighbour in neighbours)]:
        if path.is_file():
            return path
    raise SystemExit(f"{library} is not installed")


def own_name(soname: str) -> str:
    return soname.replace("lib", "libbanksim-", 1)


def copy(source: Path, target: Path, libraries: dict[str, Path], search_path: str) -> None:
    shutil.copyfile(source, target)
    if not is_linked(target):
        return
    target.chmod(0o755)
    output_of("strip", "--strip-unneeded", target)
    needed = libraries.keys() & output_of("patchelf", "--print-needed", target).split()
    for soname in sorted(needed):
        output_of("patchelf", "--replace-needed", soname, own_name(soname), target)
    if needed:
        output_of("patchelf", "--set-rpath", search_path, target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--library", type=Path, required=True)
    parser.add_argument("--parts", type=Path, nargs="*", default=[])
    parser.add_argument("--on-demand", nargs="*", default=[], help="these keep their file names")
    given = parser.parse_args()

    libraries: dict[str, Path] = {}
    for binary in filter(is_linked, [given.program, given.library, *given.parts]):
        libraries |= needed_by(binary)
    on_demand = [locate(name, list(libraries.values())) for name in given.on_demand]
    for binary in on_demand:
        libraries |= needed_by(binary)

    shutil.rmtree(given.folder / PARTS, ignore_errors=True)
    (given.folder / BUNDLED).mkdir(parents=True)
    copy(given.program, given.folder / "banksim", libraries, f"$ORIGIN/../{BUNDLED}")
    for name, path in [("libbanksim.so", given.library), *((part.name, part) for part in given.parts)]:
        copy(path, given.folder / PARTS / name, libraries, f"$ORIGIN/{BUNDLED.name}")
    for soname, path in [*libraries.items(), *((path.name, path) for path in on_demand)]:
        target = given.folder / BUNDLED / (own_name(soname) if soname in libraries else soname)
        copy(path, target, libraries, "$ORIGIN")
        output_of("patchelf", "--set-soname", own_name(soname), target)


if __name__ == "__main__":
    main()
