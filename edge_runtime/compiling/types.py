"""The C types of the compiled modules. Uncompiled, they are Python's ints, arrays and memoryviews.

Python's ints do not wrap around, so whatever may pass 64 bits is masked with `ALL_BITS`.
"""

from array import array
from typing import TYPE_CHECKING, Any, TypeAlias

import cython

if TYPE_CHECKING:
    i64: TypeAlias = int
    u64: TypeAlias = int
    bint: TypeAlias = bool
    Bytes: TypeAlias = memoryview | bytes | array[int]
    Eight: TypeAlias = memoryview
    U8s: TypeAlias = memoryview | array[int]
    U16s: TypeAlias = memoryview | array[int]
    U32s: TypeAlias = memoryview | array[int]
    U64s: TypeAlias = memoryview | array[int]
    I64s: TypeAlias = memoryview | array[int]
    Offsets: TypeAlias = memoryview | array[int]
    Floats: TypeAlias = memoryview[Any] | array[float]
else:
    i64 = cython.longlong
    u64 = cython.ulonglong
    bint = cython.bint
    Bytes = cython.const[cython.uchar][::1]
    Eight = cython.p_const_uchar
    U8s = cython.uchar[::1]
    U16s = cython.ushort[::1]
    U32s = cython.uint[::1]
    U64s = cython.ulonglong[::1]
    I64s = cython.longlong[::1]
    Offsets = cython.Py_ssize_t[::1]
    Floats = cython.float[::1]

ALL_BITS = (1 << 64) - 1
NEVER = (1 << 63) - 1
"""A time, or a packet's number, that is later than any."""
NONE = -1
"""For a position, an index or a label."""
SELF_TAUGHT = -2
"""The label of a device that has a profile of its own, and no class."""


def zeros(code: str, count: int) -> array:
    """The codes are the array module's: B, H, I and Q are unsigned, q is signed, and f is a float."""
    return array(code, [0]) * count


def lengthened(values: Any, count: int) -> array:
    """A copy that is filled up with zeros."""
    before = memoryview(values)
    after = zeros(before.format, count)
    memoryview(after)[: len(before)] = before
    return after
