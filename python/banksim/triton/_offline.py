"""Launches that are compiled and priced, and never run."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from .. import _library
from .._commands import predict
from .._source import Source
from ..reports import Report
from ._driver import OfflineDriver
from ._tensor import for_triton
from ._tuning import time_configs
from ._version import check_triton, triton


class Run:
    """The launches of one `with offline(...)` block."""

    def __init__(self, driver: OfflineDriver) -> None:
        self.gpu = driver.gpu
        self.launches: list[Source] = driver.launches
        """In order. Each is a source for banksim.predict(), explain(), fix() and plot()."""
        self._report: tuple[int, Report] | None = None

    @property
    def report(self) -> Report:
        """Of all the launches so far."""
        if self._report is None or self._report[0] != len(self.launches):
            source = self.launches[0] if len(self.launches) == 1 else list(self.launches)
            self._report = len(self.launches), predict(source, gpu=self.gpu.name)
        return self._report[1]


def predicting_twin(tuner: Any) -> Any:
    """A copy of an autotuner that chooses by prediction. The real one must not remember such a choice."""
    twin = copy.copy(tuner)
    twin.cache, twin.cache_results = {}, False
    twin.pre_hook = twin._bench = lambda *args, **kwargs: 0

    def fastest(kwargs: dict[str, Any]) -> list[Any]:
        configs = type(tuner).prune_configs(twin, kwargs)
        if len(configs) > 1:
            configs = list(time_configs(tuner, configs, list(twin.nargs.values()), kwargs, None))
        return [configs[0]]

    twin.prune_configs = fastest
    return twin


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def offline(gpu: str = "h100") -> Iterator[Run]:
    """Within the block, `kernel[grid](...)` compiles for this GPU and records the launch, on every thread.

    Nothing is computed. An autotuned kernel takes the configuration with the least predicted time.
    """
    check_triton()
    if triton.knobs.runtime.interpret:
        raise _library.Error("with TRITON_INTERPRET=1 Triton compiles nothing, so there is nothing to price")
    runtime = triton.runtime
    real_driver = runtime.driver._active
    driver = OfflineDriver(_library.gpu(gpu), real_driver)
    run_kernel, run_tuner = runtime.jit.JITFunction.run, runtime.autotuner.Autotuner.run
    twins: dict[Any, Any] = {}

    def launch(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
        return run_kernel(kernel, *for_triton(args), **{name: for_triton(value) for name, value in kwargs.items()})

    def tune(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if tuner not in twins:
            twins[tuner] = predicting_twin(tuner)
        compiled = run_tuner(twins[tuner], *args, **kwargs)
        tuner.best_config = twins[tuner].best_config
        return compiled

    with ExitStack() as stack:
        stack.enter_context(replaced(runtime.jit.JITFunction, "run", launch))
        stack.enter_context(replaced(runtime.autotuner.Autotuner, "run", tune))
        # reset_active() would look for a GPU, and would forget a driver that the user had set.
        stack.callback(runtime.driver.set_active, real_driver)
        runtime.driver.set_active(driver)
        yield Run(driver)
