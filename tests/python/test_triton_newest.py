"""The tests of banksim.triton again, with the newest Triton, which ./dev installs in a folder of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


def test_with_the_newest_triton():
    folder = os.environ.get("BANKSIM_NEWEST_PYTHONPATH")
    if folder is None and "CI" not in os.environ:
        pytest.skip("only ./dev test has the newest Triton")
    assert Path(folder, "triton").is_dir()
    tests = [path for path in Path(__file__).parent.glob("test_triton*.py") if not path.samefile(__file__)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, os.environ.get("PYTHONPATH", "")])}
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests], env=environment, check=True
    )
