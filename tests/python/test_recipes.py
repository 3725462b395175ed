"""What needs PyTorch or another compiler's packages, which ./dev installs for a Python of their own."""

import os
import re
import subprocess
from pathlib import Path

import pytest

RECIPES = Path(__file__).parents[2] / "docs/recipes"


@pytest.fixture
def run(tmp_path):
    if "BANKSIM_RECIPES_PYTHON" not in os.environ and "CI" not in os.environ:
        pytest.skip("only ./dev test has the recipes' packages, and it needs micromamba for them")

    def run(script, *more_paths):
        path = os.pathsep.join([os.environ["PYTHONPATH"], *more_paths])
        command = [os.environ["BANKSIM_RECIPES_PYTHON"], script]
        environment = os.environ | {"PYTHONPATH": path}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    return run


@pytest.mark.parametrize("name", ["cute_dsl", "numba", "tilelang"])
def test_a_recipe_finds_the_line_that_reads_a_column(name, run, nvcc):
    script = RECIPES / f"with_{name}.py"
    line = script.read_text().split("= tile[x, y]")[0].count("\n") + 1
    report = run(script)
    assert "1,056 wavefronts, 992 conflicts" in report
    assert re.search(rf"\.py:{line} .* LDS +32 +32\.00 / 1 ", report), report


def test_the_data_of_cpu_tensors_counts(run):
    run(Path(__file__).with_name("launch_with_torch.py"), os.environ["BANKSIM_NEWEST_PYTHONPATH"])
