"""Checks that each link of the manual, and each page that a comment names, leads somewhere.

Run from the repository's root, with the files as arguments.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+://)([^)#\s]*)#?([^)\s]*)\)")
NAMED_PAGE = re.compile(r"\bdocs/[\w/-]+\.md\b")


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(path: Path) -> Iterator[str]:
    text = path.read_text()
    if path.suffix != ".md":
        yield from (page for page in NAMED_PAGE.findall(text) if not Path(page).exists())
        return
    for name, anchor in LINK.findall(CODE.sub("", text)):
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{name}#{anchor}".rstrip("#")


def main() -> int:
    problems = [f"{name}: {link} leads nowhere" for name in sys.argv[1:] for link in broken_links(Path(name))]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
