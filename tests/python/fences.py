"""Arrays beside memory that cannot be read."""

import ctypes
import mmap

import numpy as np


def fenced(values, at_end):
    """A copy that touches memory which cannot be read, before it or after it."""
    size = -(-values.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for guard in (pages[: mmap.PAGESIZE], pages[-mmap.PAGESIZE :]):
        assert ctypes.CDLL(None).mprotect(guard.ctypes, mmap.PAGESIZE, 0) == 0
    first = mmap.PAGESIZE + (size - values.nbytes if at_end else 0)
    copy = pages[first : first + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy
