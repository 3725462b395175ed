"""The `banksim_baseline` fixture, which fails a test when a kernel gets worse than its stored report."""

import json
import re
from pathlib import Path
from typing import Any

import pytest

from ._commands import predict
from ._source import SourceLike
from .reports import Report


class Baseline:
    def __init__(self, folder: Path, test_name: str, update: bool) -> None:
        self._folder, self._test_name, self._update = folder, test_name, update
        self._n_calls = 0

    def __call__(self, source: "SourceLike | Report", **options: Any) -> Report:
        """Predicts, and compares as `banksim predict --baseline` does. A report stands for its source."""
        __tracebackhide__ = True
        if isinstance(source, Report):
            if source._source is None:
                raise TypeError("a report from another process has no source to compare")
            source = source._source
        self._n_calls += 1
        path = self._folder / (self._test_name + (f".{self._n_calls}" if self._n_calls > 1 else "") + ".json")
        if not self._update and not path.exists():
            pytest.fail(f"there is no baseline {path}; run pytest with --banksim-update, and commit the file")

        report: Report = predict(source, **options, baseline=None if self._update else path)
        if not report.passed:
            pytest.fail(f"{report}\n\nIf that is intended, run pytest with --banksim-update.")
        if self._update:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".new")
            draft.write_text(json.dumps(report.to_dict(), indent=2) + "\n")
            draft.replace(path)
        return report


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--banksim-update", action="store_true", help="store the reports of banksim_baseline")


@pytest.fixture
def banksim_baseline(request: pytest.FixtureRequest) -> Baseline:
    """Call it like banksim.predict. Its reports lie in banksim-baselines/, beside the test's file."""
    name = request.node.nodeid.partition("::")[2].replace("::", ".")
    file_name = re.sub(r"[^\w.\[\]=,+-]", lambda match: f"%{ord(match[0]):02X}", name)
    folder = request.path.parent / "banksim-baselines" / request.path.stem
    return Baseline(folder, file_name, request.config.getoption("--banksim-update"))
