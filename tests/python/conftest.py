"""One suite for every back end: --device names it."""

import os

import hypothesis
import numpy as np
import pytest

import gridjit as gj


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"])
    parser.addoption("--examples", type=int, default=150, help="of each Hypothesis test")
    parser.addoption("--slow", action="store_true", help="also run those that need PyTorch or JAX")


def pytest_configure(config):
    os.environ["GRIDJIT_VERIFY"] = "1"
    config.addinivalue_line("markers", "once: depends on no back end, so runs with the CPU's")
    config.addinivalue_line("markers", "cuda: needs a GPU, or the stand-in driver")
    config.addinivalue_line("markers", "hardware: needs a real GPU")
    config.addinivalue_line("markers", "stand_in: needs the stand-in driver")
    config.addinivalue_line("markers", "slow: needs PyTorch or JAX")
    config.addinivalue_line("filterwarnings", "error:::gridjit")
    hypothesis.settings.register_profile(
        "seeded",
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=config.getoption("examples"),
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    hypothesis.settings.load_profile("seeded")


def pytest_report_header(config):
    if config.getoption("device") == "cpu":
        return "back end: Python on the CPU"
    return f"back end: Python on {gj.info()['gpus'][0]['name']}"


def pytest_collection_modifyitems(config, items):
    """What the run on the other device covers is deselected. What else cannot run is skipped."""
    skipped = {} if config.getoption("slow") else {"slow": "needs PyTorch or JAX, and --slow"}
    if config.getoption("device") == "cpu":
        elsewhere = {"cuda", "hardware"}
    elif gj.info()["gpus"][0]["name"].startswith("stand-in"):
        elsewhere, skipped["hardware"] = {"once"}, "needs a real GPU"
    else:
        elsewhere, skipped["stand_in"] = {"once"}, "needs the stand-in driver"
    marks = {item: {mark.name for mark in item.iter_markers()} for item in items}
    config.hook.pytest_deselected(items=[item for item in items if marks[item] & elsewhere])
    items[:] = [item for item in items if not marks[item] & elsewhere]
    for item in items:
        for name in sorted(marks[item] & skipped.keys()):
            item.add_marker(pytest.mark.skip(skipped[name]))


class Backend:
    def __init__(self, device):
        self.device = device

    def put(self, array):
        """On the device, with the same strides."""
        if self.device == "cpu":
            return array
        return gj.DeviceArray(gj._core.copy_to(array, self.device))

    def get(self, result):
        if isinstance(result, dict):
            return {name: self.get(array) for name, array in result.items()}
        assert type(result) is (np.ndarray if self.device == "cpu" else gj.DeviceArray)
        return np.asarray(result)

    def eval(self, formula, axes=None, inputs=None, **options):
        moved = {
            name: self.put(value) if isinstance(value, np.ndarray) else value
            for name, value in (inputs or {}).items()
        }
        return self.get(gj.eval(formula, axes, moved, device=self.device, **options))


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("device")


@pytest.fixture(scope="session")
def on(device):
    return Backend(device)
