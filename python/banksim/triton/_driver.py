"""A stand-in for Triton's CUDA driver, which records each launch in place of running it."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Callable
from typing import Any, NoReturn

from .._library import Error, Gpu
from .._source import Source
from ._launch import Launch
from ._memory import Memory
from ._version import UnsupportedTritonError, triton

WARP_SIZE = 32
MAX_BLOCK_THREADS = 1024


@functools.lru_cache(maxsize=256)
def registers_and_spills(cubin: bytes) -> tuple[int, int]:
    """Host code may size its grid by these, as Triton's softmax tutorial does."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        usage = re.findall(
            r"REG:(\d+) STACK:(\d+)", subprocess.run(command, capture_output=True, text=True, check=False).stdout
        )
    if not usage:
        raise UnsupportedTritonError("its cuobjdump does not tell a kernel's registers")
    return max(int(registers) for registers, _ in usage), max(int(stack) for _, stack in usage) // 4


def launcher(code: Any, metadata: Any) -> Callable[..., None]:
    def launch(x: int, y: int, z: int, *rest: Any) -> None:
        # The stream, the function, two kinds of metadata and two hooks come before the kernel's arguments.
        arguments = rest[6:]
        driver = triton.runtime.driver._active
        if not isinstance(driver, OfflineDriver):
            raise Error(f"{code.name} was compiled within banksim.triton.offline(), and can be launched only there")
        if x * y * z > 0:
            driver.record(Launch(code, metadata, (x, y, z), arguments))

    return launch


class OfflineDriver:
    launcher_cls = staticmethod(launcher)

    def __init__(self, gpu: Gpu, replaced: Any) -> None:
        self.gpu, self.replaced = gpu, replaced
        self.launches: list[Source] = []
        self.memory = Memory()
        self.utils = self

    def __getattr__(self, name: str) -> NoReturn:
        raise UnsupportedTritonError(f"it asks its driver for {name}")

    def record(self, launch: Launch) -> None:
        self.launches.append(launch.source(self.gpu.name, self.memory))
        launch.mark_written(self.memory)

    def get_current_target(self) -> Any:
        return triton.backends.compiler.GPUTarget("cuda", int(self.gpu.arch.removeprefix("sm_")), WARP_SIZE)

    def get_current_device(self) -> str:
        """Triton keeps kernels and limits by device, so this must be no real device's number."""
        return f"banksim {self.gpu.name}"

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return divmod(int(self.get_current_target().arch), 10)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_device_interface(self) -> NoReturn:
        raise Error("nothing runs within banksim.triton.offline(), so nothing can be timed; see the report's time_us")

    def get_device_properties(self, device: object = None) -> dict[str, int]:
        gpu = self.gpu
        return {
            "max_shared_mem": gpu.shared_bytes_per_block,
            "max_num_regs": gpu.registers_per_sm,
            "multiprocessor_count": gpu.n_sms,
            "warpSize": WARP_SIZE,
            "sm_clock_rate": gpu.boost_clock_mhz * 1000,
            # In kHz. Memory moves data on both edges of its clock.
            "mem_clock_rate": gpu.memory_gb_per_s * 10**6 * 8 // (2 * gpu.memory_bus_bits),
            "mem_bus_width": gpu.memory_bus_bits,
        }

    def load_binary(self, name: str, cubin: bytes, *rest: object) -> tuple[None, None, int, int, int]:
        """The module is None, so that Triton never asks a real driver to unload it."""
        return None, None, *registers_and_spills(cubin), MAX_BLOCK_THREADS

    def unload_module(self, module: object) -> None:
        """A real kernel may be collected while this driver is active."""
        self.replaced.utils.unload_module(module)

    def set_printf_fifo_size(self, size: int) -> None:
        pass
