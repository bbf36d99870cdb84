"""The GIL, Ctrl-C, forks and the number of threads."""

import concurrent.futures
import multiprocessing
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridjit as gj

# It would take weeks.
ENDLESS = "sum(sin(x*y))", {"x": gj.linspace(0, 1, 10**8), "y": gj.linspace(0, 1, 10**7)}


class StopError(Exception):
    pass


@pytest.fixture
def handle_signal():
    before = signal.getsignal(signal.SIGUSR1)
    yield lambda handler: signal.signal(signal.SIGUSR1, handler)
    signal.signal(signal.SIGUSR1, before)


@pytest.mark.once
@pytest.mark.parametrize("target", [None, "interpreter"])
def test_other_threads_and_signal_handlers_run_during_a_call(handle_signal, target):
    engine = gj.Engine(cpu_target=target)

    def stop(*_):
        raise StopError(engine.eval("sum(x)", {"x": range(100)}).item())

    handle_signal(stop)
    # This thread needs the GIL to send the signal.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGUSR1]).start()
    with pytest.raises(StopError, match="4950"):
        engine.eval(*ENDLESS)
    assert engine.eval("sum(x)", {"x": range(10)}) == 45


@pytest.mark.once
def test_a_handler_that_raises_nothing_leaves_the_result_right(handle_signal):
    axes = {"x": gj.linspace(0, 1, 20000), "y": gj.linspace(0, 1, 20000)}
    expected = gj.eval("sum(sin(x*y))", axes)
    handled = []
    handle_signal(lambda *_: handled.append(gj.eval("cos(x*y)", {"x": range(99), "y": range(99)})))
    timer = threading.Timer(0.01, signal.raise_signal, [signal.SIGUSR1])
    timer.start()
    assert gj.eval("sum(sin(x*y))", axes) == expected
    timer.join()
    assert len(handled) == 1


@pytest.mark.once
def test_ctrl_c_ends_a_program():
    program = (
        "import gridjit as gj, os, threading\n"
        "import signal; signal.signal(2, signal.default_int_handler)\n"
        "threading.Timer(0.3, os.kill, [os.getpid(), 2]).start()\n"
        "gj.eval('sum(sin(x*y))', {'x': range(10**8), 'y': range(10**7)})"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert done.stderr.rstrip().endswith(b"KeyboardInterrupt")


def test_one_kernel_serves_many_threads(on):
    kernel = gj.compile("a*x", {"x": range(1000)}, device=on.device)
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda a: on.get(kernel(a=a)), range(60)))
    assert_array_equal(results, np.outer(range(60), range(1000)))


def total(kernel):
    return kernel(a=2).item()


@pytest.mark.once
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_kernel_runs_in_another_process(method):
    kernel = gj.compile("sum(a*x)", {"x": range(10**7)})
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(total, [kernel]) == total(kernel) == 10**14 - 10**7


CPUS = len(os.sched_getaffinity(0))
several_cpus = pytest.mark.skipif(CPUS < 2, reason="one CPU gives one thread whatever is asked")
# It prints the threads that info() reports, and whether a large call started any.
COUNT_THREADS = """
import os, sys, gridjit as gj
before = len(os.listdir("/proc/self/task"))
axes = {"x": gj.linspace(0, 1, 10**7)}
gj.eval("sum(sin(x))", axes, threads=int(sys.argv[1]))
started = len(os.listdir("/proc/self/task")) - before
print(gj.info()["threads"], started > 0)
"""


def run_on_system(folder, groups, files, program, *arguments, **variables):
    """In a process that finds `groups` as its control groups, and `files` in their mounts."""
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")
    inherited = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    environment = inherited | variables | {"GRIDJIT_SYSTEM_ROOT": str(folder)}
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def version_1(group, quota):
    return {f"{group}/cpu.cfs_quota_us": str(quota), f"{group}/cpu.cfs_period_us": "50000"}


@pytest.mark.once
@several_cpus
@pytest.mark.parametrize(
    ("groups", "files", "threads"),
    [
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, CPUS),
        ("0::/a", {"a/cpu.max": "1000 100000"}, 1),
        ("0::/a", {"a/cpu.max": "100001 100000"}, 2),
        ("0::/a", {"a/cpu.max": "900000000 1000"}, CPUS),
        ("0::/a", {"a/cpu.max": "1000 0", "b/cpu.max": "1000 1000"}, CPUS),
        ("0::/a/b:c", {"a/b:c/cpu.max": "400000 100000", "a/cpu.max": "20000 20000"}, 1),
        ("3:cpuset:/b\n2:cpu,cpuacct:/a\n0::/", version_1("cpu,cpuacct/a", 50000), 1),
        ("2:cpuacct,cpu:/docker/unseen", version_1("cpu", 25000), 1),
        ("2:cpu:/a", version_1("cpu/a", 75000), 2),
        ("3:cpuset:/b\n2:cpu:/a", version_1("cpu/a", -1) | version_1("cpu/b", 1000), CPUS),
        ("", {}, CPUS),
    ],
)
def test_a_cpu_quota_limits_the_threads(tmp_path, groups, files, threads):
    done = run_on_system(tmp_path, groups, files, COUNT_THREADS, "0")
    assert done.stdout.split()[0] == str(threads), done.stderr
    assert threads > 1 or done.stdout.split()[1] == "False"


@pytest.mark.once
@several_cpus
@pytest.mark.parametrize(
    ("quota", "option", "variables", "expected"),
    [
        ("max", 0, {"OMP_NUM_THREADS": "1"}, "1 False"),
        ("max", 0, {"OMP_NUM_THREADS": " 1 ,2"}, "1 False"),
        ("max", 0, {"OMP_NUM_THREADS": "1x"}, f"{CPUS} True"),
        ("max", 0, {"OMP_NUM_THREADS": "2", "GRIDJIT_NUM_THREADS": "1"}, "1 False"),
        ("max", 1, {"GRIDJIT_NUM_THREADS": "2"}, "2 False"),
        ("1000", 0, {"OMP_NUM_THREADS": "-3"}, "1 False"),
        ("1000", 0, {"OMP_NUM_THREADS": "2,1"}, "2 True"),
        ("1000", 0, {"OMP_NUM_THREADS": "1", "GRIDJIT_NUM_THREADS": "2"}, "2 True"),
        ("1000", 2, {"OMP_NUM_THREADS": "1"}, "1 True"),
    ],
)
def test_the_nearest_request_for_threads_wins(tmp_path, quota, option, variables, expected):
    files = {"cpu.max": f"{quota} 1000"}
    done = run_on_system(tmp_path, "0::/", files, COUNT_THREADS, str(option), **variables)
    assert done.stdout.strip() == expected, done.stderr


@pytest.mark.once
@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/a/b", {"a/memory.max": "30000000", "a/memory.stat": "anon 10000000"}),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": "20000000"}),
    ],
)
def test_the_same_groups_limit_memory(tmp_path, groups, files):
    program = "import gridjit as gj; gj.eval('x', {'x': range(10**7)})"
    assert "only 20 MB is available" in run_on_system(tmp_path, groups, files, program).stderr
