"""A pytest plugin that fails each test that leaks a GPU handle.

    refaudit run -- pytest -p pytest_refaudit

Unless refaudit was installed with pip, set PYTHONPATH=PREFIX/share/refaudit.
Without librefaudit.so preloaded it stops the run, unless --refaudit-optional is given.
Mark a test `refaudit_ignore` to leave it out.
"""
import ctypes
import gc
import os
import tempfile
from typing import Any, Dict, Optional

import pytest
from _pytest.runner import runtestprotocol

# The requests of refaudit.h
CHECKPOINT, LEAKED_SINCE, REPORT_SINCE, IGNORE_BEGIN, IGNORE_END = 1, 2, 3, 7, 8
control = getattr(ctypes.CDLL(None), "refaudit_control", None)
checkpoints: Dict[str, int] = {}


def ask(request: int, value: int = 0) -> int:
    return int(control(request, ctypes.c_size_t(value), None)) if control else 0


def report_since(checkpoint: int) -> Optional[str]:
    if not ask(LEAKED_SINCE, checkpoint):
        return None
    gc.collect()
    with tempfile.TemporaryFile("w+", errors="replace") as text:
        stderr = os.dup(2)
        os.dup2(text.fileno(), 2)
        try:
            leaked = ask(REPORT_SINCE, checkpoint)
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        text.seek(0)
        return text.read() if leaked else None


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--refaudit-optional", action="store_true", help="run unchecked if refaudit is not preloaded")


def pytest_configure(config: Any) -> None:
    if not control and not config.getoption("refaudit_optional"):
        raise pytest.UsageError("refaudit is not preloaded, so no leak would be seen; start with "
                                "`refaudit run -- pytest`, or pass --refaudit-optional")
    config.addinivalue_line("markers", "refaudit_ignore: handles that this test leaks are not reported")


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_runtest_call(item: Any) -> Any:
    """The checkpoint comes after set-up, since wider fixtures outlive the test that first needs them."""
    checkpoints[item.nodeid] = ask(CHECKPOINT)
    is_ignored = item.get_closest_marker("refaudit_ignore")
    if is_ignored:
        ask(IGNORE_BEGIN)
    yield
    if is_ignored:
        ask(IGNORE_END)


def pytest_runtest_protocol(item: Any, nextitem: Any) -> Optional[bool]:
    """The check comes after tear-down, since a fixture may own what the test made."""
    if not control:
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    checkpoint = checkpoints.pop(item.nodeid, None)
    for report in reports:
        leaks = report.when == "call" and report.passed and checkpoint and report_since(checkpoint)
        if leaks:
            report.outcome, report.longrepr = "failed", leaks
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
