import os
import sys

import pytest

from support.harness import BUILD, LAVAPIPE, ROOT

sys.path.insert(0, str(ROOT / "scripts"))


@pytest.fixture(autouse=True)
def private_environment(monkeypatch, tmp_path_factory):
    """Gives each test its own TMPDIR, PoCL as the only OpenCL driver, and lavapipe as the only Vulkan one."""
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmpdir")))
    monkeypatch.setenv("OCL_ICD_VENDORS", os.environ.get("REFAUDIT_TEST_ICD",
                                                         "/etc/OpenCL/vendors/pocl.icd"))
    monkeypatch.setenv("VK_ICD_FILENAMES", LAVAPIPE)
    monkeypatch.setenv("XDG_CACHE_HOME", str(BUILD / "tests" / "cache"))
    for name in ("OCL_ICD_FILENAMES", "REFAUDIT_OPTIONS", "REFAUDIT_RUN", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE",
                 "DEBUGINFOD_URLS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def browser():
    from support.browser import open_browser  # here, so that other tests need no Selenium
    with open_browser() as driver:
        yield driver


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: part of `make check`, so it is fast and needs only apt's packages")


def pytest_unconfigure(config):
    """Ends the output with the one line that CI reads."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors = (len(reporter.stats.get(k, [])) for k in ("passed", "failed", "error"))
        print(f"{passed} passed, {failed + errors} failed")
