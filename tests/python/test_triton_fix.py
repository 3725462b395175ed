"""`fix` on Triton's cache entries. Each layout that it offers is put into the Python source, and compiled again."""

import sys

import banksim
import pytest
import triton_kernels as kernels
from banksim.triton import Tensor, offline
from triton.experimental.gluon import language as gl

MATRIX = Tensor((64, 64))
PLAIN = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])


@pytest.fixture(autouse=True)
def python_with_triton(monkeypatch):
    monkeypatch.setenv("BANKSIM_PYTHON3", sys.executable)


def launch_of(kernel, *arguments):
    with offline("h100") as run:
        kernel[(1,)](MATRIX, MATRIX, *arguments)
    return run.launches[0]


def layout_of(fix):
    return eval(fix.code.triton, {"gl": gl})


def test_a_transpose_is_fixed_by_narrowing_its_store():
    fixes = banksim.fix(launch_of(kernels.gluon_transpose, gl.SwizzledSharedLayout(4, 1, 8, [1, 0])), top=1)
    (tile,) = fixes.kernels[0].arrays
    assert (tile.name, tile.shape) == ("tile", [32, 32])
    assert (fixes.before.conflicts, fixes.after.conflicts, fixes.verified.recompiled) == (96, 0, True)
    assert "gl.SwizzledSharedLayout(vec=1, per_phase=1, max_phase=32, order=[1, 0])" in str(fixes)
    assert "bound" not in str(fixes)
    assert "#define" not in str(fixes)
    assert banksim.predict(launch_of(kernels.gluon_transpose, layout_of(tile.fixes[0]))).total == fixes.after


def test_tiles_with_one_layout_get_one_each():
    fixes = banksim.fix(launch_of(kernels.gluon_two_tiles, 3, PLAIN, PLAIN), top=1)
    stages, wide = (tile.fixes[0] for tile in fixes.kernels[0].arrays)
    assert (stages.vec, wide.vec, fixes.after.conflicts, fixes.verified.recompiled) == (1, 4, 0, True)
    fixed = banksim.predict(launch_of(kernels.gluon_two_tiles, 3, layout_of(stages), layout_of(wide)))
    assert fixed.total == fixes.after


def test_without_triton_the_counts_are_called_estimates(monkeypatch):
    monkeypatch.setenv("BANKSIM_PYTHON3", "false")
    fixes = banksim.fix(launch_of(kernels.gluon_two_tiles, 3, PLAIN, PLAIN))
    assert not fixes.verified.recompiled
    assert "are estimates" in fixes.warnings[0]
    assert [tile.fixes[0].vec for tile in fixes.kernels[0].arrays] == [1, 4]
    assert fixes.after.conflicts == 0


def test_every_site_that_is_asked_for_must_exist():
    with pytest.raises(banksim.InputError, match="no site matches 'nowhere'"):
        banksim.fix(launch_of(kernels.gluon_transpose, PLAIN), at=["triton_kernels.py", "nowhere"])


def test_the_compilers_own_layouts_get_no_code():
    with offline("a100") as run:
        kernels.matmul[(1, 1)](MATRIX, MATRIX, Tensor((64, 64), "float16"), 64, 64, 63, 16, 16, 16)
    fixes = banksim.fix(run.launches[0])
    assert fixes.after == fixes.before
    assert fixes.kernels[0].arrays == []
    assert "triton_kernels.py:" in fixes.kernels[0].other_conflicts[0]
    assert "Triton's compiler chooses these layouts" in str(fixes)
