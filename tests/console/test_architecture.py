"""The architecture's listings and paths are real."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TEXT = (ROOT / "docs/architecture.md").read_text("utf-8")
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", TEXT, re.M | re.S)


@pytest.mark.parametrize("listing", ["ir", "plan", "llvm", "cuda"])
def test_a_listing_has_the_lines_that_are_quoted(program, listing):
    call = shlex.split(dict(BLOCKS)["sh"])[3:]
    arch = {"plan": ["--arch", "avx2"], "llvm": ["--arch", "avx2"]}.get(listing, [])
    printed = iter(
        subprocess.check_output([program, "show", listing, *call, *arch], text=True).splitlines()
    )
    quoted = "".join(text for kind, text in BLOCKS if kind == listing).splitlines()
    assert quoted
    assert [line for line in quoted if line not in printed] == []


def test_each_path_exists():
    paths = re.findall(r"`((?:engine|tests|python|console|include|docs|scripts)/[\w/.]*)`", TEXT)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
