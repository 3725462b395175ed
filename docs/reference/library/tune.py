"""Prices a layout at several paddings through libbanksim: python3 tune.py [path/to/libbanksim.so]"""

import ctypes as ct
import sys

LAYOUT = b"""
__shared__ half a[16][64 + PAD];
ldmatrix_x4(a[lane % 16][lane / 16 * 8]);
"""


class Error(ct.Structure):
    _fields_ = [("code", ct.c_int), ("message", ct.c_char_p)]


class Cost(ct.Structure):
    _fields_ = [
        *[(name, ct.c_uint64) for name in ("requests", "wavefronts", "conflicts", "cycles", "bytes_used")],
        ("basis", ct.c_uint32),
        ("reserved", ct.c_uint32 * 5),
    ]


class Report(ct.Structure):
    """The library allocates reports, so their first members are enough."""

    _fields_ = [("arch", ct.c_char_p), ("complete", ct.c_bool), ("cost", Cost)]


lib = ct.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libbanksim.so.0")
lib.banksim_source_layout.restype = ct.c_void_p
lib.banksim_predict.restype = ct.POINTER(Report)


def cycles(source: ct.c_void_p, pad: int) -> int:
    error = ct.POINTER(Error)()
    lib.banksim_source_set(source, b"define", b"PAD=%d" % pad, None)
    report = lib.banksim_predict(source, ct.byref(error))
    if not report:
        message = error.contents.message.decode()
        lib.banksim_error_free(error)
        raise ValueError(message)
    total: int = report.contents.cost.cycles
    lib.banksim_report_free(report)
    return total


def main() -> None:
    source = ct.c_void_p(lib.banksim_source_layout(LAYOUT))
    for pad in (0, 8, 16, 32):
        print(f"PAD={pad}: {cycles(source, pad)} cycles")
    lib.banksim_source_free(source)


if __name__ == "__main__":
    main()
