"""banksim.triton without a GPU. It runs with the oldest Triton that we support, and again with the newest."""

import sys

import banksim
import banksim.triton
import numpy as np
import pytest
import triton
import triton_kernels as kernels
from banksim.triton import Tensor, offline
from triton.tools.tensor_descriptor import TensorDescriptor

# A tile of 32 x 32 floats is stored once and loaded once, 128 B at a time.
TRANSPOSE = 2 * 32 * 32 * 4 // 128

MATRIX = Tensor((256, 256))
TILES = (MATRIX, MATRIX, 256)


def wavefronts(report):
    assert report.complete, report
    return report.total.wavefronts


def test_unchanged_launches_are_priced():
    with offline("h100") as run:
        kernels.transpose[(3,)](MATRIX, MATRIX, *MATRIX.stride(), SIDE=32)
        assert wavefronts(run.report) == 3 * TRANSPOSE
        kernels.transpose[lambda arguments: (64 // arguments["SIDE"], 2)](MATRIX, MATRIX, 256, column_stride=1, SIDE=32)
        kernels.transpose[(0,)](MATRIX, MATRIX, 256, 1, 32)
    assert wavefronts(run.report) == 7 * TRANSPOSE
    assert [kernel.grid for kernel in run.report.kernels] == [[3, 1, 1], [2, 2, 1]]
    assert "triton_kernels.py:" in run.report.kernels[0].sites[0].at
    assert wavefronts(banksim.predict(run.launches[1])) == 4 * TRANSPOSE
    assert all(kernel.time_us > 0 for kernel in run.report.kernels)
    assert "torch" not in sys.modules


def test_a_warmed_up_kernel_tells_its_registers_and_can_be_launched():
    with offline("h100") as run:
        compiled = kernels.transpose.warmup(MATRIX, MATRIX, 256, 1, 32, grid=(1,))
        compiled._init_handles()
        assert run.launches == []
        compiled[(2, 1, 1)](MATRIX, MATRIX, 256, 1, 32)
        driver = triton.runtime.driver.active
        assert driver.utils.get_device_properties(driver.get_current_device())["multiprocessor_count"] == 132
    assert wavefronts(run.report) == 2 * TRANSPOSE
    assert compiled.n_regs == run.report.kernels[0].registers


def test_the_data_of_arrays_counts_as_it_was_at_the_launch():
    counts = np.array([2, 0, 0, 0, 5], np.int32)
    with offline("h100") as run:
        kernels.repeat_transpose[(1,)](counts, TILES, 0)
        kernels.repeat_transpose[(1,)](counts[4:], TILES, 0)
        counts[0] = 3
        kernels.repeat_transpose[(1,)](counts, (np.zeros(8192, np.float32), MATRIX, 256), 16)
        kernels.repeat_transpose[(1,)](Tensor(1, "int32"), TILES, 0)
    assert [wavefronts(banksim.predict(launch)) // TRANSPOSE for launch in run.launches[:3]] == [2, 5, 19]
    assert not run.report.complete
    assert "argument 1 (counts)" in run.report.unmodelled[0]


def test_what_a_kernel_may_have_written_is_unknown():
    read, written = np.array([2], np.int32), np.array([2], np.int32)
    with offline("h100") as run:
        kernels.fill[(1,)](written, read, 0)
        kernels.repeat_transpose[(1,)](read, TILES, 0)
        kernels.repeat_transpose[(1,)](written, TILES, 0)
        written[0] = 4
        kernels.repeat_transpose[(1,)](written, TILES, 0)
    assert [banksim.predict(launch).complete for launch in run.launches[1:]] == [True, False, True]


@pytest.mark.parametrize("gpu", ["a100", "h100"])
def test_descriptors_from_the_host_and_from_the_kernel(gpu):
    with offline(gpu) as run:
        for rows in 32, 96:
            tiles = TensorDescriptor.from_tensor(Tensor.from_numpy(np.zeros((rows, 32), np.float32)), [32, 32])
            kernels.square_tiles[(1,)](tiles, MATRIX, 32)
            kernels.square_tiles_of_pointer[(1,)](MATRIX, MATRIX, rows, 32)
    host_1, device_1, host_3, device_3 = map(banksim.predict, run.launches)
    assert wavefronts(host_3) == 3 * wavefronts(host_1) > 0
    assert wavefronts(device_3) > wavefronts(device_1) > 0
    assert host_3.total.bulk_bytes == device_3.total.bulk_bytes == (96 * 32 * 4 if gpu == "h100" else 0)


def test_a_kernel_that_does_not_fit_fails_as_on_the_gpu():
    with offline("rtx3090"), pytest.raises(triton.OutOfResources, match="shared memory"):
        kernels.matmul[(1, 1)](*[Tensor((256, 256), "float16")] * 3, 256, 256, 256, 32, 32, 128, num_stages=9)


def test_triton_is_left_as_it_was():
    driver, own = triton.runtime.driver, object()
    before = driver._active, triton.JITFunction.run, triton.runtime.Autotuner.run
    with pytest.raises(ZeroDivisionError), offline("h100"):
        with offline("a100"):
            assert driver.active.get_current_target().arch == 80
        assert driver.active.get_current_target().arch == 90
        raise ZeroDivisionError
    assert (driver._active, triton.JITFunction.run, triton.runtime.Autotuner.run) == before
    driver.set_active(own)
    with offline("h100") as run:
        pass
    assert driver.active is own
    driver.set_active(before[0])
    assert run.report.kernels == []


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(banksim.InputError, match="unknown GPU"), offline("h1000"):
        pass
    with pytest.raises(ValueError, match="Triton has no tensors of complex64"):
        Tensor(4, np.complex64)
    with offline("h100"), pytest.raises(banksim.Error, match="nothing can be timed"):
        triton.testing.do_bench(lambda: None)
    with offline("h100"), pytest.raises(banksim.triton.UnsupportedTritonError, match="asks its driver for new_thing"):
        triton.runtime.driver.active.new_thing()
    monkeypatch.delattr(triton.runtime.Autotuner, "_bench")
    with pytest.raises(banksim.triton.UnsupportedTritonError, match=f"{triton.__version__} does not fit"), offline():
        pass
