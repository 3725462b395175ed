"""Tensors as Triton needs to see them."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from ._version import check_triton, triton

# Triton looks only at a pointer's alignment, and CUDA aligns every allocation at least this far.
ALLOCATION_ADDRESS = 256


class DataType(str):
    """A name such as "float16", with what Triton asks of a PyTorch dtype."""

    @property
    def itemsize(self) -> int:
        return max(1, int(triton._utils.get_primitive_bitwidth(triton._utils.canonicalize_dtype(self))) // 8)

    @property
    def is_floating_point(self) -> bool:
        return bool(triton._utils.canonicalize_dtype(self).startswith(("fp", "bf")))


class Tensor:
    """A tensor of unknown contents, which takes no memory. Its methods are named as in PyTorch.

    `dtype` is a name such as "float16" or "bfloat16", or a type of NumPy, PyTorch or Triton. `strides` count elements,
    and are row-major by default.
    """

    def __init__(self, shape: int | Sequence[int], dtype: Any = "float32", strides: Sequence[int] | None = None):
        check_triton()
        self.shape = tuple(map(int, shape)) if isinstance(shape, Sequence) else (int(shape),)
        self.dtype = DataType(getattr(dtype, "__name__", str(dtype)).removeprefix("torch."))
        self._strides = self._row_major() if strides is None else tuple(map(int, strides))
        self._storage: Any = None
        self._offset_bytes = 0
        if len(self._strides) != self.ndim or any(size < 0 for size in self.shape):
            raise ValueError(f"a tensor cannot have the shape {self.shape} and the strides {self._strides}")
        try:
            self.element_size()
        except KeyError:
            raise ValueError(f"Triton has no tensors of {self.dtype}") from None

    @classmethod
    def from_numpy(cls, array: Any) -> "Tensor":
        """A view of the array, for a TensorDescriptor. A kernel takes the array itself."""
        if not array.dtype.isnative or any(stride % array.itemsize for stride in array.strides):
            raise ValueError("an array needs the machine's byte order, and strides of whole elements")
        tensor = cls(array.shape, array.dtype, [stride // array.itemsize for stride in array.strides])
        whole = view = array
        while (view := getattr(view, "base", None)) is not None:
            whole = view if is_numpy(view) else whole
        if not whole.flags.owndata and not whole.flags.forc:
            raise ValueError("an array must be a view of a contiguous one; pass its .copy()")
        tensor._storage, tensor._offset_bytes = whole, array.ctypes.data - whole.ctypes.data
        return tensor

    def _row_major(self) -> tuple[int, ...]:
        return tuple(math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim))

    def __repr__(self) -> str:
        return f"Tensor({self.shape}, {str(self.dtype)!r}, strides={self._strides})"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "Tensor":
        view = Tensor(self.shape[::-1], self.dtype, self._strides[::-1])
        view._storage, view._offset_bytes = self._storage, self._offset_bytes
        return view

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def stride(self, axis: int | None = None) -> Any:
        return self._strides if axis is None else self._strides[axis]

    def numel(self) -> int:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return self.dtype.itemsize

    def is_contiguous(self) -> bool:
        return all(size == 1 or a == b for size, a, b in zip(self.shape, self._strides, self._row_major(), strict=True))

    def data_ptr(self) -> int:
        return ALLOCATION_ADDRESS + self._offset_bytes


def is_numpy(value: object) -> bool:
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


def for_triton(value: Any) -> Any:
    """The argument of a launch, with a Tensor in place of each NumPy array."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(for_triton, value))
    return Tensor.from_numpy(value) if is_numpy(value) else value
