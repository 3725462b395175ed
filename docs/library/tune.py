"""Prices a layout at several paddings through libbanksim: python3 tune.py [path/to/libbanksim.so]"""

import sys
from ctypes import CDLL, POINTER, Structure, byref, c_bool, c_char_p, c_int, c_uint32, c_uint64, c_void_p

LAYOUT = b"""
__shared__ half a[16][64 + PAD];
ldmatrix_x4(a[lane % 16][lane / 16 * 8]);
"""


class Error(Structure):
    _fields_ = [("code", c_int), ("message", c_char_p)]


class Cost(Structure):
    _fields_ = [
        *[(name, c_uint64) for name in ("requests", "wavefronts", "conflicts", "cycles", "bytes_used")],
        ("basis", c_uint32),
        ("reserved", c_uint32 * 5),
    ]


class Report(Structure):
    """The library allocates reports, so their first members are enough."""

    _fields_ = [("arch", c_char_p), ("complete", c_bool), ("cost", Cost)]


lib = CDLL(sys.argv[1] if len(sys.argv) > 1 else "libbanksim.so.0")
lib.banksim_source_layout.restype = c_void_p
lib.banksim_predict.restype = POINTER(Report)


def cycles(source: c_void_p, pad: int) -> int:
    error = POINTER(Error)()
    lib.banksim_source_set(source, b"define", b"PAD=%d" % pad, None)
    report = lib.banksim_predict(source, byref(error))
    if not report:
        message = error.contents.message.decode()
        lib.banksim_error_free(error)
        raise ValueError(message)
    total: int = report.contents.cost.cycles
    lib.banksim_report_free(report)
    return total


def main() -> None:
    source = c_void_p(lib.banksim_source_layout(LAYOUT))
    for pad in (0, 8, 16, 32):
        print(f"PAD={pad}: {cycles(source, pad)} cycles")
    lib.banksim_source_free(source)


if __name__ == "__main__":
    main()
