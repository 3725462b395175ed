"""What this package needs of Triton's inside, which is no public interface and may change with any release."""

import functools

from .._library import Error

try:
    import triton
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("banksim.triton needs Triton: pip install triton", name="triton") from error

__all__ = ["UnsupportedTritonError", "check_triton", "triton"]

NEEDED = (
    "runtime.driver._active",
    "runtime.driver.set_active",
    "runtime.jit.JITFunction.run",
    "runtime.autotuner.Autotuner._bench",
    "runtime.autotuner.Autotuner.prune_configs",
    "runtime.autotuner.Heuristics",
    "runtime.cache.get_cache_manager",
    "runtime.errors.PTXASError",
    "backends.compiler.GPUTarget",
    "knobs.nvidia",
    "knobs.runtime.interpret",
    "_utils.canonicalize_dtype",
    "_utils.get_primitive_bitwidth",
)


class UnsupportedTritonError(Error, AttributeError):
    """This release of Triton works in a way that banksim does not know."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"banksim is tested with Triton 3.6 and 3.9, and {triton.__version__} does not fit: {problem}")


def check_triton() -> None:
    for name in NEEDED:
        try:
            functools.reduce(getattr, name.split("."), triton)
        except AttributeError:
            raise UnsupportedTritonError(f"it has no triton.{name}") from None
