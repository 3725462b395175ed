"""The commands and their results, against the program."""

import array
import ctypes
import json
import multiprocessing
import pickle
import subprocess
import sys
import typing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import banksim
import numpy as np
import pytest
from banksim.reports import Record

COLUMN = "#define PAD 0\nblock(32); __shared__ float t[32][32 + PAD];\nstore(t[0][lane]);\nload(t[lane][0]);"
GATHER = Path(__file__).with_name("gather.cu")


@pytest.fixture(scope="module")
def gather(nvcc):
    return banksim.Source(GATHER, keep=True, block=32)


def check_types(record):
    """Every declared attribute has its declared type, so the classes cannot drift from the JSON."""
    for name, hint in typing.get_type_hints(type(record)).items():
        if name.startswith("_"):
            continue
        value = getattr(record, name)
        kinds = typing.get_args(hint) if type(None) in typing.get_args(hint) else [hint]
        assert isinstance(value, tuple(typing.get_origin(kind) or kind for kind in kinds)), (type(record), name)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Record):
                check_types(item)


@pytest.mark.parametrize(
    ("command", "options", "flags"),
    [
        ("predict", {"gpu": "h100", "grid": (4, 2), "define": {"PAD": 2}}, "--gpu h100 --grid 4,2 -DPAD=2"),
        ("predict", {"by": "pc", "all": True, "csv": False, "arch": None, "D": "PAD=4"}, "--by pc --all -DPAD=4"),
        ("predict", {"sweep": {"PAD": range(0, 9, 4)}}, "--sweep PAD=0,4,8"),
        ("predict", {"sweep": {"PAD": [3, 16]}, "sample_blocks": 1}, "--sweep PAD=3,16 --sample-blocks 1"),
        ("explain", {"at": [3, 4]}, "--at 3 --at 4"),
        ("fix", {"top": 1, "gpu": "a100"}, "--top 1 --gpu a100"),
    ],
)
def test_results_are_the_programs(program, command, options, flags):
    result = getattr(banksim, command)(banksim.layout(COLUMN), **options)
    argv = [program, command, "-e", COLUMN, *flags.split()]
    assert str(result) + "\n" == subprocess.check_output(argv, text=True)
    assert result.to_dict() == dict(result) == json.loads(subprocess.check_output([*argv, "--json"]))
    check_types(result)


def test_report():
    report = banksim.predict(banksim.layout(COLUMN), max_conflicts=30)
    site = report.kernels[0].sites[0]
    assert (report.total.wavefronts, report.complete, site.at, site.pc) == (33, True, "<layout>:4:6", None)
    assert not report.passed
    assert "over the limit of 30" in str(report)
    assert repr(report.total).startswith("Totals(requests=2, wavefronts=33, conflicts=31")
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    report.to_dict()["total"].clear()
    assert report.to_dict()["total"]["requests"] == 2
    with pytest.raises(AttributeError, match="Totals has no 'wavefront'"):
        _ = report.total.wavefront
    assert Record({"new": [{"global": 3}]}).new[0].global_ == 3


def test_errors(monkeypatch, tmp_path):
    with pytest.raises(banksim.InputError, match="did you mean 'lane'"):
        banksim.predict(banksim.layout("__shared__ float t[32]; load(t[lnae]);"))
    with pytest.raises(banksim.InputError, match="--grids"):
        banksim.predict(banksim.layout(COLUMN), grids=2)
    with pytest.raises(banksim.InputError, match="absent.cu"):
        banksim.fix(tmp_path / "absent.cu")
    with pytest.raises(banksim.InputError, match="null character"):
        banksim.predict(banksim.layout(COLUMN + "\0load(t[0][0]);"))
    with pytest.raises(TypeError, match="banksim.price"):
        banksim.predict(np.arange(32))
    with pytest.raises(TypeError, match="not a list"):
        banksim.predict(GATHER, args=[[1, 2]])
    monkeypatch.setenv("BANKSIM_GNUPLOT", "/no/gnuplot")
    with pytest.raises(banksim.MissingToolError, match="gnuplot was not found"):
        banksim.plot(banksim.layout(COLUMN), kind="tile")


def test_plot(tmp_path):
    source = banksim.layout(COLUMN)
    assert banksim.plot(source, kind="lanes")._repr_png_().startswith(b"\x89PNG")
    assert banksim.plot(source, tmp_path / "page.html").data == banksim.plot(source).data
    assert list(tmp_path.iterdir()) == [tmp_path / "page.html"]


def test_options_of_a_source_and_of_a_call_add_up():
    source = banksim.layout("__shared__ float t[999]; load(t[lane * A * B]);", define={"A": 2, "B": 1}, grid=3)
    assert banksim.predict(source, define={"B": 4}).total.wavefronts == 3 * 8
    assert banksim.predict([source, COLUMN.encode()], gpu="a100").total.wavefronts == 3 * 2 + 33


STRIDED = np.arange(32, dtype=np.int32) * 4


@pytest.mark.parametrize(
    "indices",
    [
        STRIDED,
        np.arange(128, dtype=np.int32)[::4],
        STRIDED.reshape(4, 8),
        STRIDED.astype(">i4"),
        np.frombuffer(STRIDED.tobytes(), np.int32),
        STRIDED.tobytes(),
        array.array("i", range(0, 128, 4)),
        (ctypes.c_int * 32)(*range(0, 128, 4)),
    ],
    ids=["plain", "view", "2d", "big-endian", "read-only", "bytes", "array", "ctypes"],
)
def test_arrays_are_buffers(gather, indices):
    report = banksim.predict(gather, args=["_", indices, np.int32(2)])
    assert (report.complete, report.subtotals.loads.wavefronts) == (True, 8)


def test_compiled_kernel(gather, monkeypatch):
    report = banksim.predict(gather, args="_,@x,1", buffers={"x": STRIDED}, gpu="h100")
    assert report.kernels[0].sites[0].at.endswith("gather.cu:8")
    assert 0 < report.kernels[0].floor_us < report.kernels[0].time_us
    assert "global=Sectors(load_sectors=8" in repr(report.kernels[0])
    check_types(report)
    monkeypatch.setenv("BANKSIM_NVCC", "/no/nvcc")
    assert not banksim.predict(gather, args=["_", "_", 1], gpu="h100").complete
    check_types(banksim.explain(gather, schedule=True, args=["_", STRIDED, 1], gpu="h100"))
    with pytest.raises(banksim.MissingToolError):
        banksim.predict(GATHER)


def test_a_patch_is_checked_on_the_arrays(gather):
    fixes = banksim.fix(gather, args=["_", STRIDED, 8])
    assert (fixes.before.conflicts, fixes.after.conflicts) == (31, 0)
    assert fixes.verified.recompiled and fixes.verified.same_results
    assert "\n+    out[threadIdx.x] = table[" in fixes.diff
    check_types(fixes)


def test_structs_by_value():
    class Pair(ctypes.Structure):
        _fields_ = [("a", ctypes.c_int)]

    buffers = {}
    arguments = [(1, 0.5, (True, None)), {"n": 8, "data": STRIDED}, Pair(3), Path("a.bin")]
    assert banksim._options.words_of({"args": arguments, "run": ["-n", 3]}, buffers) == [
        "--args={1,0.5,{1,nullptr}},{.n=8,.data=@<array1>},=<array2>,@a.bin",
        *("--run", "--", "-n", "3"),
    ]
    assert buffers["<array1>"] is STRIDED


def conflicts_with(padding):
    return banksim.predict(banksim.layout(COLUMN), define={"PAD": padding}).total.conflicts


def use_a_tool_and_a_pool(folder):
    banksim.fix(banksim.layout(COLUMN), output=folder / "fixed.bst")
    return len(banksim.plot(folder / "fixed.bst", kind="lanes").data)


def test_threads_and_forked_workers(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(conflicts_with, [0, 1, 2, 4] * 20)) == [31, 0, 1, 3] * 20
    size = use_a_tool_and_a_pool(tmp_path)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(use_a_tool_and_a_pool, [tmp_path]).get(60) == size


def test_numpy_is_optional():
    script = "import sys; sys.modules['numpy'] = None; import banksim; print(banksim.price(range(0, 256, 8)).cycles)"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"2\n"


def test_gpu():
    assert banksim.gpu("H100").arch == "sm_90"
    assert banksim.gpu("h100").shared_bytes_per_block == 227 * 1024
    with pytest.raises(banksim.InputError, match="h101"):
        banksim.gpu("h101")
