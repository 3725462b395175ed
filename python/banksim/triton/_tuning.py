"""An autotuner's configurations, ranked by their predicted time."""

import copy
import functools
import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from .._commands import predict
from .._library import InputError, gpu, gpus
from .._source import Source
from ._driver import OfflineDriver
from ._launch import Launch
from ._memory import Memory
from ._tensor import for_triton
from ._version import check_triton, triton

T = TypeVar("T")
Call = tuple[Any, list[Any], dict[str, Any]]  # a kernel, and its positional and named arguments


def find_autotuner(kernel: Any) -> Any:
    check_triton()
    while isinstance(kernel, triton.runtime.autotuner.Heuristics):
        kernel = kernel.fn
    if not isinstance(kernel, triton.runtime.autotuner.Autotuner):
        raise TypeError(f"banksim needs a kernel with @triton.autotune here, not a {type(kernel).__name__}")
    return kernel


def current_gpu() -> str:
    """The GPU of our table with the device's architecture and SMs, and then the nearest width of its memory bus."""
    driver = triton.runtime.driver.active
    arch = f"sm_{driver.get_current_target().arch}"
    device = driver.utils.get_device_properties(driver.get_current_device())
    alike = [known for known in gpus() if (known.arch, known.n_sms) == (arch, device["multiprocessor_count"])]
    if not alike:
        raise InputError(
            f"banksim knows no {arch} GPU with {device['multiprocessor_count']} SMs; name a close one with gpu="
        )
    return min(alike, key=lambda known: abs(known.memory_bus_bits - device["mem_bus_width"])).name


def own_copy(value: Any) -> Any:
    """A configuration's pre_hook sets the block shapes of descriptors, and the others must not see that."""
    if hasattr(value, "block_shape"):
        value = copy.copy(value)
        value.block_shape = list(value.block_shape)
    return value


def with_heuristics(kernel: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Adds the heuristics' values to `kwargs`, and returns the kernel beneath them."""
    while isinstance(kernel, triton.runtime.autotuner.Heuristics):
        for name, heuristic in kernel.values.items():
            kwargs[name] = heuristic({**dict(zip(kernel.arg_names, args, strict=False)), **kwargs})
        kernel = kernel.fn
    return kernel


def compile_launch(call: Call, shared_limit: int) -> Launch | None:
    """None for what the autotuner skips too: a configuration that cannot be built, or does not fit the GPU."""
    kernel, args, kwargs = call
    errors = triton.runtime.errors
    try:
        compiled = kernel.run(*args, **{**kwargs, "warmup": True})
    except (errors.OutOfResources, errors.PTXASError, triton.compiler.errors.CompileTimeAssertionFailure):
        return None
    if compiled.metadata.shared > shared_limit:
        return None
    bound = kernel.signature.bind(*args, **{name: kwargs[name] for name in kernel.arg_names if name in kwargs})
    bound.apply_defaults()
    arguments = {name: for_triton(value) for name, value in bound.arguments.items()}
    grid = kwargs["grid"](arguments) if callable(kwargs["grid"]) else kwargs["grid"]
    return Launch(compiled.src, compiled.metadata, grid, list(arguments.values()))


def time_configs(
    tuner: Any, configs: Sequence[Any], args: Sequence[Any], kwargs: Mapping[str, Any], gpu_name: str | None
) -> dict[Any, float | None]:
    driver = triton.runtime.driver.active
    if isinstance(driver, OfflineDriver):
        target, memory = driver.gpu, driver.memory
    else:
        target, memory = gpu(gpu_name or current_gpu()), Memory()
    problems: list[str] = []

    def prepare(config: Any) -> Call:
        own_args = [own_copy(value) for value in args]
        own_kwargs = {name: own_copy(value) for name, value in kwargs.items()} | config.all_kwargs()
        if config.pre_hook is not None:
            config.pre_hook(dict(zip(tuner.arg_names, own_args, strict=False)) | own_kwargs)
        return with_heuristics(tuner.fn, own_args, own_kwargs), own_args, own_kwargs

    def time_us(source: Source | None) -> float | None:
        if source is None:
            return math.inf
        try:
            kernel = predict(source).kernels[0]
        except InputError as error:
            problems.append(str(error))
            return None
        if kernel.time_us is None:
            problems.append(f"{kernel.name}: {kernel['time_unknown']}")
        return kernel.time_us

    # CUDA's current device belongs to a thread.
    enter_device = functools.partial(driver.set_current_device, driver.get_current_device())
    calls = [prepare(config) for config in configs]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)), initializer=enter_device) as pool:
        launches = pool.map(lambda call: compile_launch(call, target.shared_bytes_per_block), calls)
        sources = (launch and launch.source(target.name, memory) for launch in launches)
        times = dict(zip(configs, pool.map(time_us, sources), strict=True))
    if problems:
        warnings.warn(f"{len(problems)} of {len(configs)} configurations have no time: {problems[0]}", stacklevel=2)
    return dict(sorted(times.items(), key=lambda item: (item[1] == math.inf, item[1] is None, item[1] or 0)))


def predicted_times(
    kernel: Any, grid: Any, *args: Any, gpu: str | None = None, **kwargs: Any
) -> dict[Any, float | None]:
    """Microseconds for each triton.Config of `kernel[grid](*args, **kwargs)`, fastest first. Nothing is launched.

    A configuration that cannot be predicted has None, and one that cannot run on the GPU has infinity.
    """
    tuner = find_autotuner(kernel)
    kwargs["grid"] = grid
    with_heuristics(kernel, args, kwargs)
    return time_configs(tuner, tuner.configs, args, kwargs, gpu)


def prune(keep: int = 5, *, gpu: str | None = None) -> Callable[[T], T]:
    """A decorator above @triton.autotune, which then measures only the `keep` fastest configurations by prediction.

    It also measures those that cannot be predicted. `gpu` is by default the current device.
    """
    if not isinstance(keep, int) or keep < 1:
        raise ValueError(f"write @prune(keep=5), with a count of at least 1, not {keep!r}")

    def decorate(kernel: T) -> T:
        tuner = find_autotuner(kernel)
        earlier = tuner.early_config_prune

        def fastest(configs: Sequence[Any], named_args: Mapping[str, Any], /, **kwargs: Any) -> Sequence[Any]:
            configs = list(earlier(configs, named_args, **kwargs) if earlier is not None else configs)
            if len(configs) <= keep:
                return configs
            times = time_configs(tuner, configs, list(named_args.values()), kwargs, gpu)
            timed = [config for config, time in times.items() if time is not None and time < math.inf]
            # If none can run, the autotuner reports why.
            return timed[:keep] + [config for config, time in times.items() if time is None] or configs[:1]

        tuner.early_config_prune = fastest
        return kernel

    return decorate
