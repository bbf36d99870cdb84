"""numexpr's settings of threads. They hold for this module's calls, and not for gridjit.eval."""

import operator
import os

from .. import _core
from . import _original

MAX_THREADS = int(os.environ.get("NUMEXPR_MAX_THREADS") or 4096)


def detect_number_of_cores() -> int:
    """As many threads as gridjit takes by default."""
    return _core.cpu_threads()


count = min(int(os.environ.get("NUMEXPR_NUM_THREADS") or detect_number_of_cores()), MAX_THREADS)


def get_num_threads() -> int:
    """The most threads that a call takes."""
    return count


def set_num_threads(nthreads: int) -> int:
    """Sets that for all of the process's threads, and returns the old number."""
    global count
    wanted = operator.index(nthreads)
    if wanted < 1:
        raise ValueError(f"the number of threads is at least 1, not {wanted}")
    before, count = count, min(wanted, MAX_THREADS)
    _original.limit_threads(count)
    return before


def ignore_vml_setting(setting: object) -> None:
    """gridjit does not use Intel's VML, and nor does numexpr as PyPI has it."""


def get_vml_version() -> None:
    """There is no VML."""
