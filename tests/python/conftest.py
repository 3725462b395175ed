import os
import shutil
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def program():
    return os.environ.get("BANKSIM", str(ROOT / "build/banksim"))


@pytest.fixture(scope="session")
def nvcc():
    """Only CI insists on CUDA."""
    path = shutil.which(os.environ.get("BANKSIM_NVCC", "nvcc"))
    if path is None and "CI" not in os.environ:
        pytest.skip("nvcc is not installed")
    return path
