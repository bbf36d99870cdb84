"""The GIL, Ctrl-C and forks."""

import concurrent.futures
import multiprocessing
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
