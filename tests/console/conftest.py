"""The gridjit program as a user runs it. GRIDJIT_PROGRAM names it, and --device the back end."""

import os
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"])


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("device")


@pytest.fixture(scope="session")
def program():
    return str(Path(os.environ["GRIDJIT_PROGRAM"]).resolve())
