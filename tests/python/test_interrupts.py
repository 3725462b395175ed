"""Ctrl-C during work that would not end within the test's time limit."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import banksim
import pytest


def interrupt(call, tmp_path, has_started, **environment):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    script = f"""
import banksim, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    {call}
except KeyboardInterrupt:
    print(banksim.predict(banksim.layout("__shared__ int t[64]; load(t[2 * lane]);")).total.wavefronts)
"""
    environment |= {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, env=os.environ | environment
    ) as python:
        try:
            while python.poll() is None and not has_started(python.pid):
                time.sleep(0.02)
            python.send_signal(signal.SIGINT)
            assert python.communicate(timeout=30)[0] == b"2\n"
        finally:
            python.kill()
    assert not list(scratch.iterdir())


def has_worked(pid):
    user_ticks = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])
    return user_ticks > 0.5 * os.sysconf("SC_CLK_TCK")


def test_while_the_compiler_runs(tmp_path):
    """Like nvcc, the stand-in leaves the work to a child. That holds a pipe open for as long as it lives."""
    pipe, compiler = tmp_path / "pipe", tmp_path / "nvcc"
    os.mkfifo(pipe)
    compiler.write_text('#!/bin/sh\nmktemp\n(echo; exec sleep 600) >"$(dirname "$0")/pipe"\nexit 1\n')
    compiler.chmod(0o755)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as child:
        source = Path(__file__).with_name("gather.cu")
        interrupt(f"banksim.predict({str(source)!r})", tmp_path, lambda _: child.read(1), BANKSIM_NVCC=str(compiler))
        os.set_blocking(child.fileno(), True)
        assert child.read(1) == b""


def test_while_a_kernel_runs(tmp_path, nvcc):
    source = tmp_path / "spin.cu"
    source.write_text(
        "__global__ void spin(unsigned x) { __shared__ volatile int t[32];\n"
        "  do { x = x * x * 4 + x + 1; t[x % 32] = 0; } while (x + t[0] * 0 != x * 3 + 1); }"
    )
    interrupt(f"banksim.predict({str(source)!r}, block=32, args=[1], max_steps=10**15)", tmp_path, has_worked)


@pytest.mark.parametrize("command", ["predict", "fix"])
def test_while_an_endless_trace_is_read(tmp_path, program, command):
    trace = subprocess.check_output([program, "trace", "-e", "__shared__ int t[32]; load(t[lane]);", "-o", "-"])
    pipe = tmp_path / "endless.trace"
    os.mkfifo(pipe)
    script = 'exec >"$1"; printf %s "$2"; exec yes "$3"'
    with subprocess.Popen(["sh", "-c", script, "sh", pipe, trace, trace.splitlines()[-1]]) as writer:
        try:
            interrupt(f"banksim.{command}({str(pipe)!r})", tmp_path, lambda pid: bytes_read(pid) > 20e6)
        finally:
            writer.kill()


def bytes_read(pid):
    return int(Path(f"/proc/{pid}/io").read_text().split()[1])


def test_an_error_of_a_signal_handler_also_cancels():
    def give_up(*_):
        raise TimeoutError

    slow = banksim.layout("__shared__ int t[999]; for (int i = 0; i < 99999; i++) load(t[i * i % 7 + A * B % 9]);")
    usual = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(TimeoutError):
            banksim.predict(slow, sweep={"A": range(64), "B": range(64)})
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
