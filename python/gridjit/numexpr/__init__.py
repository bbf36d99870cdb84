"""A drop-in for numexpr, with its types and meanings, that also takes arrays on a GPU.

>>> from gridjit import numexpr as ne
>>> a = np.arange(3, dtype=np.int32)
>>> ne.evaluate("a ^ 2")
array([2, 3, 0], dtype=int32)
"""

import sys

from . import _original, _terms, _threads, necompiler
from ._calls import evaluate, re_evaluate, validate
from ._compiled import NumExpr
from ._threads import (
    MAX_THREADS,
    detect_number_of_cores,
    get_num_threads,
    get_vml_version,
    set_num_threads,
)

__all__ = [
    "MAX_THREADS",
    "E",
    "NumExpr",
    "detect_number_of_cores",
    "evaluate",
    "get_num_threads",
    "get_vml_version",
    "install",
    "ncores",
    "necompiler",
    "nthreads",
    "re_evaluate",
    "set_num_threads",
    "set_vml_accuracy_mode",
    "set_vml_num_threads",
    "use_vml",
    "validate",
]
# That of the numexpr whose meanings these are, since libraries such as pandas check it.
__version__ = "2.14.2"

E = _terms.Variables()
ncores = detect_number_of_cores()
nthreads = get_num_threads()
use_vml = False
set_vml_accuracy_mode = set_vml_num_threads = _threads.ignore_vml_setting


def install() -> None:
    """Makes libraries that import numexpr use this module.

    If numexpr is installed, its public functions are replaced, and its internals stay. Call this
    first, since a name that was taken by ``from numexpr import evaluate`` does not change.
    """
    original = _original.find()
    if original is None:
        sys.modules["numexpr"] = sys.modules[__name__]
        sys.modules["numexpr.necompiler"] = necompiler
        return
    for public in (evaluate, re_evaluate, validate, NumExpr, get_num_threads, set_num_threads):
        setattr(original, public.__name__, public)
