"""The gridjit program as a user runs it. GRIDJIT_PROGRAM names it, and --device the back end."""

import os
import subprocess
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"])
    parser.addoption("--slow", action="store_true", help="also run the tests that need VTK")


def pytest_configure(config):
    os.environ["GRIDJIT_VERIFY"] = "1"
    config.addinivalue_line("markers", "slow: needs VTK")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("needs VTK, and --slow")


@pytest.fixture(scope="session")
def device(request):
    return request.config.getoption("device")


@pytest.fixture(scope="session")
def program():
    return str(Path(os.environ["GRIDJIT_PROGRAM"]).resolve())


@pytest.fixture
def gridjit_eval(program, device, tmp_path):
    """Runs `gridjit eval` in `tmp_path`. Returns its output, or with a `status`, its error."""

    def run(*arguments, status=0, env=None, **options):
        done = subprocess.run(
            [program, "eval", "--device", device, *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            **options,
        )
        assert done.returncode == status, done.stderr
        assert (done.stderr if status == 0 else done.stdout) == ""
        return done.stdout if status == 0 else done.stderr

    return run


@pytest.fixture
def environment(tmp_path, tmp_path_factory, device):
    unwanted = ("NO_COLOR", "COLORTERM", "LC_ALL", "LC_CTYPE", "EDITRC", "GRIDJIT_DEVICE")
    cache = os.environ.get("GRIDJIT_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))
    return {name: value for name, value in os.environ.items() if name not in unwanted} | {
        "HOME": str(tmp_path),
        "XDG_STATE_HOME": str(tmp_path / "state"),
        "GRIDJIT_CACHE_DIR": cache,
        "GRIDJIT_DEVICE": device,
        "TERM": "xterm-256color",
        "LANG": "C.UTF-8",
    }


@pytest.fixture
def pipe(program, tmp_path, environment):
    """Runs the console in `tmp_path` on lines from a pipe."""

    def run(*lines):
        return subprocess.run(
            [program],
            input="\n".join(lines),
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    return run
