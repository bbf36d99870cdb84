"""Under any cap on memory, a process's first call gives its result or says what it lacks."""

import subprocess
import sys

import pytest

# Not a fork, whose compilers and threads would be ready.
PROGRAM = """
import resource, sys
import gridjit as gj

engine = gj.Engine(disk_cache_bytes=0)
axes = {"x": range(3000), "y": range(3000)}
call = {
    "eval": lambda: engine.eval("sum(rint(exp(log(x + y + 1))))", axes, device="cpu") == 3000**3,
    "nvrtc": lambda: "sqrt.rn" in engine.show("ptx", "sqrt(x*y)", axes, arch="sm_90"),
}[sys.argv[1]]
with open("/proc/self/statm") as sizes:
    used = int(sizes.read().split()[0]) * resource.getpagesize()
before = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (used + int(sys.argv[2]) * 1000, before[1]))
try:
    outcome = "right" if call() else "wrong"
except gj.Error as error:
    outcome = error.kind
except MemoryError:
    outcome = "memory"
resource.setrlimit(resource.RLIMIT_AS, before)
assert call()
print(outcome)
"""


@pytest.mark.once
@pytest.mark.parametrize(
    ("call", "kilobytes"),
    [
        ("eval", [0, 300, 600, 1000, 2000, 3000, 5000, 8000, 26_000, 30_000, 100_000]),
        ("nvrtc", [0, 50_000, 120_000, 400_000]),
    ],
)
def test_a_capped_call_is_right_or_refused_and_the_next_one_works(call, kilobytes):
    outcomes = []
    for room in kilobytes:
        command = [sys.executable, "-c", PROGRAM, call, str(room)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (done.returncode, done.stderr) == (0, ""), room
        outcomes.append(done.stdout.strip())
    assert set(outcomes) == {"memory", "right"}
    assert outcomes[-1] == "right"
