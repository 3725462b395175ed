"""What a call from Python costs beyond the same call in C. Both are timed in this process, turn by turn."""

import ctypes
import statistics
import time

import banksim
from banksim._library import lib

LAYOUT = "block(32, 8); __shared__ float t[32][32]; for (int j = 0; j < 32; j += 8) load(t[lane][warp + j]);"
N_CALLS = 2000

lib.banksim_predict.restype = ctypes.c_void_p
source = ctypes.c_void_p(lib.banksim_source_layout(LAYOUT.encode()))
calls = {
    "banksim_predict": lambda: lib.banksim_report_free(ctypes.c_void_p(lib.banksim_predict(source, None))),
    "banksim_run": lambda: lib.banksim_result_free(lib.banksim_run(source, b"predict", None, None)),
    "banksim.predict": lambda: banksim.predict(banksim.layout(LAYOUT)).total.wavefronts,
}
seconds = {name: [] for name in calls}
for _ in range(N_CALLS):
    for name, call in calls.items():
        start = time.perf_counter()
        call()
        seconds[name].append(time.perf_counter() - start)
for name, times in seconds.items():
    print(f"{name}: {statistics.median(times) * 1e6:.0f} us, the median of {N_CALLS}")
