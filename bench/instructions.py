"""What the GPU's assembler makes of each row, for where there is no GPU to time it on."""

import collections
import functools
import os
import pathlib
import re
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator

import numpy as np

import gridjit as gj

from . import cuda_driver
from .array_rows import ArrayRow
from .case import Work, axes_of, options_of, traffic
from .workloads import Workload

# An H100 issues 30 instructions in the time that it writes 3 bytes.
INSTRUCTIONS_PER_BYTE = 10
# Arithmetic in double precision and conversions of it, which a consumer card runs at 1/64.
DOUBLE = re.compile(r"\b(DADD|DMUL|DFMA|DSETP)\b|\.F64\b")

# A rare side may be the shorter, as where exp underflows. This marks each, for paths to avoid.
RARE = re.compile(r"if \(__builtin_expect.*\{")


def _disassembler() -> str:
    wheels = pathlib.Path(sysconfig.get_path("purelib"), "nvidia/cu13/bin")
    folders = [str(wheels), f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin"]
    found = shutil.which("nvdisasm", path=os.pathsep.join([*folders, os.environ["PATH"]]))
    if found is None:
        raise SystemExit("counting instructions needs nvdisasm, from the CUDA toolkit")
    return found


class Assembly:
    def __init__(self, source: str, has_arrays: bool) -> None:
        self.takes_loads = has_arrays
        marked = RARE.sub(r'\g<0> asm volatile("pmevent 1;");', source)
        with tempfile.NamedTemporaryFile() as image:
            image.write(cuda_driver.cubin(marked, "sm_90", "--fmad=false"))
            image.flush()
            listing = subprocess.check_output([_disassembler(), "-c", image.name], text=True)
        self.code: list[str] = []
        self._labels = {}
        for label, text in re.findall(r"^(\.L\w+):|/\*[0-9a-f]{4,}\*/\s+(.*?)\s*;", listing, re.M):
            if label:
                self._labels[label] = len(self.code)
            else:
                self.code.append(text)

    def _successors(self, at: int) -> list[int]:
        text = self.code[at]
        if text.startswith("PMTRIG"):
            return []
        # The other loads are of axes that are given as tables.
        if "LDG" in text and not text.startswith("@") and not self.takes_loads:
            return []
        jump = re.search(r"\bBRA\b(.*)`\((\S+)\)", text)
        # So is a jump under the same predicate as a load just before it.
        before = self.code[max(at - 12, 0) : at] if jump and not self.takes_loads else []
        if text.startswith("@") and any(x.startswith(f"{text.split()[0]} LDG") for x in before):
            return [at + 1]
        always = not text.startswith("@") and (
            re.search(r"\b(EXIT|RET)\b", text) or (jump and "P" not in jump[1])
        )
        return ([self._labels[jump[2]]] if jump else []) + ([] if always else [at + 1])

    def path(self, start: int, end: int) -> list[int]:
        """The shortest, which takes no rare branch. It is empty if there is none."""
        paths = collections.deque([[start]])
        seen = set()
        while paths:
            path = paths.popleft()
            for following in self._successors(path[-1]):
                if following == end:
                    return path
                if following not in seen and following < len(self.code):
                    seen.add(following)
                    paths.append([*path, following])
        return []


def _show(work: Work, listing: str) -> str:
    # The pages are never touched.
    inputs = {x: np.zeros(a.shape, a.dtype, work.order) for x, a in work.arrays.items()}
    options = options_of(work) | {"arch": "sm_90", "dtype": work.dtype, "order": work.order}
    engine = gj.default_engine()
    return engine.show(listing, work.formula, axes_of(work), inputs | work.constants, **options)


def _counts(work: Workload) -> list[float]:
    show = functools.partial(_show, work)
    assembly = Assembly(show("cuda"), bool(work.arrays))
    shape = re.search(r"(\d+) steps? of (\d+) points?, in stores of (\d+)", show("plan"))
    assert shape
    steps, lanes, width = map(int, shape.groups())
    stores = [at for at, text in enumerate(assembly.code) if "STG" in text]
    widest = [at for at in stores if ".128" in assembly.code[at] and width == 16] or stores
    # In double precision, sin and cos load their coefficients.
    assembly.takes_loads |= not assembly.path(widest[0], widest[0])
    turn = assembly.path(widest[0], widest[0])
    count = (len(turn) + len(assembly.path(0, min(turn))) / steps) / lanes
    unconditional = (assembly.code[at] for at in turn if not assembly.code[at].startswith("@"))
    doubles = sum(bool(DOUBLE.search(text)) for text in unconditional) / lanes
    return [count, INSTRUCTIONS_PER_BYTE * traffic(work) / work.points, doubles, steps, width]


def _row(work: Work) -> str:
    """An array row's loops have no one shape, so it has only the resources of each kernel."""
    counts = [""] * 5 if isinstance(work, ArrayRow) else [f"{x:.0f}" for x in _counts(work)]
    kernels = _show(work, "resources").split("Compiling entry function")[1:]
    # A kernel's report also has the functions that it calls.
    resources = [
        ", ".join(str(max(map(int, re.findall(rf"(\d+) {x}", kernel)))) for kernel in kernels)
        for x in ("registers", "bytes spill stores")
    ]
    return f"| {' | '.join([work.name, *counts, *resources])} |"


def table(rows: Iterable[Work]) -> Iterator[str]:
    names = ["instructions a point", "budget", "of them double", "steps", "store bytes"]
    names += ["registers", "spilt bytes"]
    yield f"| row | {' | '.join(names)} |"
    yield f"| --- |{' --: |' * len(names)}"
    for work in rows:
        if isinstance(work, ArrayRow) or not work.is_sum:
            yield _row(work)
