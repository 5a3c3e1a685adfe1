"""Lines for a stripped program, from a debuginfod server on loopback."""
import shutil
import socket
import subprocess
import time
from urllib.request import ProxyHandler, build_opener

import pytest

from support.harness import OPENCL, audit, build, line_of, need, report, run

SOURCE = "cases/extra_retain_in_getter.c"


def wait_until_served(address, server):
    while server.poll() is None:
        try:
            return build_opener(ProxyHandler({})).open(address).close()
        except OSError:
            time.sleep(0.05)
    raise AssertionError("the server has ended")


@pytest.fixture
def stripped(tmp_path):
    """A stripped program, and the variables that lead to a server which has its unstripped build."""
    (tmp_path / "served").mkdir()
    whole = shutil.copy(build(SOURCE, "-DREPAIRED=0", OPENCL), tmp_path / "served")
    run("strip", whole, "-o", tmp_path / "app", check=True)
    build_id = run("readelf", "-n", whole, check=True).stdout.partition("Build ID: ")[2].split()[0]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen(["timeout", "120", need("debuginfod"), "-F", f"-p{port}", "-d:memory:", tmp_path / "served"],
                          stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_served(f"{url}/buildid/{build_id}/debuginfo", server)
            yield tmp_path / "app", {"DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache",
                                     "no_proxy": "127.0.0.1"}
        finally:
            server.terminate()


def test_server_is_asked_only_when_the_variable_is_set(stripped, tmp_path):
    program, env = stripped
    [finding] = audit(program, env=env | {"DEBUGINFOD_URLS": None}).findings
    assert not finding["site"]["line"] and not (tmp_path / "cache").exists()
    [finding] = audit(program, env=env).findings
    assert finding["site"]["line"] == line_of(SOURCE)


def test_program_that_is_gone_comes_from_the_server(stripped, tmp_path):
    program, env = stripped
    audit(program, options=["--ledger-dir", tmp_path / "ledgers"])
    program.unlink()
    [finding] = report(tmp_path / "ledgers", env=env).findings
    assert finding["site"]["line"] == line_of(SOURCE)


def test_report_says_when_no_server_has_the_program(stripped, tmp_path):
    run("strip", build(SOURCE, "-DREPAIRED=0", "-O1", OPENCL), "-o", tmp_path / "other", check=True)
    assert "no server in DEBUGINFOD_URLS gave it" in audit(tmp_path / "other", env=stripped[1]).stderr
