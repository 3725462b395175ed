"""Autotuned kernels: offline, and with the pruner before a driver that stands for a real one."""

import ctypes
import math
from types import SimpleNamespace

import banksim
import pytest
import triton
import triton_kernels as kernels
from banksim.triton import Tensor, offline, predicted_times, prune
from banksim.triton._memory import Memory, written_arguments
from triton.tools.tensor_descriptor import TensorDescriptor

HALVES = Tensor((1024, 1024), "float16")
ARGUMENTS = (HALVES, HALVES, HALVES, 1024, 1024, 1024)

# The first loads each element four times as often as the second, and the third has too little shared memory.
SMALL, LARGE, TOO_LARGE = CONFIGS = [
    triton.Config({"BLOCK_M": 16, "BLOCK_N": 16}, num_warps=1, num_stages=2),
    triton.Config({"BLOCK_M": 64, "BLOCK_N": 64}, num_stages=2),
    triton.Config({"BLOCK_M": 64, "BLOCK_N": 64}, num_stages=32),
]


def tuned_matmul(**options):
    kernel = triton.heuristics({"BLOCK_K": lambda arguments: min(arguments["K"], 32)})(kernels.matmul)
    return triton.autotune(CONFIGS, key=["M"], **options)(kernel)


def test_offline_takes_the_fastest_and_leaves_no_trace_in_the_autotuner():
    kernel = tuned_matmul(reset_to_zero=["c"], restore_value=["a"], cache_results=True)
    with offline("h100") as run:
        times = predicted_times(kernel, kernels.matmul_grid, *ARGUMENTS)
        kernel[kernels.matmul_grid](*ARGUMENTS)
    assert list(times) == [LARGE, SMALL, TOO_LARGE]
    assert times[TOO_LARGE] == math.inf
    assert [(priced.grid, priced.time_us) for priced in run.report.kernels] == [([16, 16, 1], times[LARGE])]
    assert (kernel.best_config, kernel.cache) == (LARGE, {})


def test_a_configuration_sets_the_block_of_a_descriptor():
    def set_block(arguments):
        arguments["tiles"].block_shape = [arguments["SIDE"]] * 2

    configs = [triton.Config({"SIDE": side}, pre_hook=set_block) for side in (16, 32)]
    kernel = triton.autotune(configs, key=[])(kernels.square_tiles)
    tiles = TensorDescriptor.from_tensor(Tensor((96, 32)), [1, 1])
    with offline("h100") as run:
        kernel[(1,)](tiles, Tensor((256, 256)))
    assert run.report.total.bulk_bytes == 96 * kernel.best_config.kwargs["SIDE"] * 4


@pytest.fixture
def device():
    """A driver that is none of ours, and tells only what a real one does."""
    properties = {"multiprocessor_count": 132, "mem_bus_width": 5120}
    before = triton.runtime.driver._active
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: triton.backends.compiler.GPUTarget("cuda", 90, 32),
            get_current_device=lambda: 0,
            set_current_device=lambda device: None,
            get_current_stream=lambda device: 0,
            utils=SimpleNamespace(get_device_properties=lambda device: properties),
        )
    )
    yield properties
    triton.runtime.driver.set_active(before)


def kept_by(kernel):
    compiled = kernel.warmup(*ARGUMENTS, grid=kernels.matmul_grid)
    return [(each.metadata.num_warps, each.metadata.num_stages) for each in compiled]


def test_the_pruner_keeps_the_fastest_that_fit(device):
    assert kept_by(prune(keep=1)(tuned_matmul())) == [(4, 2)]
    assert kept_by(prune(keep=2)(tuned_matmul())) == [(4, 2), (1, 2)]
    without_large = {"early_config_prune": lambda configs, arguments, **named: [SMALL, TOO_LARGE]}
    assert kept_by(prune(keep=1)(tuned_matmul(prune_configs_by=without_large))) == [(1, 2)]


def test_the_pruner_keeps_what_it_cannot_predict(device):
    with pytest.warns(UserWarning, match="2 of 3 configurations have no time"):
        assert kept_by(prune(keep=1, gpu="b200")(tuned_matmul())) == [(1, 2), (4, 2)]


def test_mistakes_are_named(device):
    with pytest.raises(TypeError, match="@triton.autotune"):
        prune()(kernels.matmul)
    with pytest.raises(ValueError, match="keep=5"):
        prune(tuned_matmul())
    device["multiprocessor_count"] = 78
    with pytest.raises(banksim.InputError, match="no sm_90 GPU with 78 SMs"):
        kept_by(prune(keep=1)(tuned_matmul()))


def test_a_cuda_tensor_that_a_kernel_may_have_written_is_unknown():
    data, memory = ctypes.create_string_buffer(b"abcd", 4), Memory()
    on_host = SimpleNamespace(data_ptr=lambda: ctypes.addressof(data))
    storage = SimpleNamespace(data_ptr=lambda: 256, nbytes=lambda: 4, cpu=lambda: on_host)
    indices = SimpleNamespace(
        is_cuda=True,
        dtype=SimpleNamespace(is_floating_point=False),
        untyped_storage=lambda: storage,
        element_size=lambda: 2,
    )
    assert memory.contents(indices) == (b"abcd", 0)
    memory.mark_written(indices)
    assert memory.contents(indices) == (None, 0)
    data[0] = b"x"
    assert memory.contents(indices) == (None, 0)
    data[3] = b"y"
    assert memory.contents(indices) == (b"xbcy", 0)


def test_a_loop_that_swaps_its_pointers_writes_both(tmp_path):
    (tmp_path / "k.ttir").write_text(
        '  tt.func public @k(%a: !tt.ptr<i32> loc("a"(#loc)), %b: !tt.ptr<i32> loc("b"(#loc)), '
        '%c: !tt.ptr<i32> loc("c"(#loc))) {\n'
        "    %0:3 = scf.for %i = %c0 to %c4 step %c1 iter_args(%to = %a, %from = %b, %read = %c) -> (...) {\n"
        "      tt.store %to, %i : !tt.ptr<i32>\n"
        "      scf.yield %from, %to, %read : !tt.ptr<i32>, !tt.ptr<i32>, !tt.ptr<i32>\n"
        "    }\n"
    )
    assert written_arguments(tmp_path) == {"a", "b"}
