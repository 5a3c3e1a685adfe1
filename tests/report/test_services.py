"""Resident memory, metrics, top's outputs, and ledgers that a cleaner removes."""
import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.harness import OPENCL, RECORDER, REFAUDIT, audit, build, line_of, missing, need, report, run

GROWING, LEAKING = "programs/growing_service.c", "programs/leaking_service.c"
NOTE = "the growth is in host memory or the driver"
PRELOAD = {"LD_PRELOAD": str(RECORDER)}
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


@contextlib.contextmanager
def serving(*command, env=None):
    with subprocess.Popen([str(word) for word in command], env={**os.environ, **(env or {})}, bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        if Path(command[-1]).name == "leaking_service":
            process.stdin.write(b"\n")
        assert process.stdout.read(1) == b"."
        yield process


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ledgers():
    return list(Path(os.environ["TMPDIR"]).glob("**/*.ledger"))


def metrics(text):
    try:
        from prometheus_client.parser import text_string_to_metric_families
    except ImportError:
        missing("python3-prometheus-client is not installed")
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    assert len({(s.name, *sorted(s.labels.items())) for s in samples}) == len(samples)
    return lambda name, **labels: [s.value for s in samples
                                   if s.name == f"refaudit_{name}" and labels.items() <= s.labels.items()]


@pytest.mark.parametrize("grows", ["host", "start", "handles"])
def test_only_growth_outside_the_handles_gets_the_note(grows, tmp_path):
    with serving(REFAUDIT, "run", "--ledger-dir", tmp_path, build(GROWING, OPENCL), grows) as service:
        said = service.stderr.read().decode()
    assert (NOTE in said) == (grows == "host")
    assert grows != "start" or len(said.splitlines()) == 1
    later = report(tmp_path, options=["--verbose"])
    [process] = later.processes
    assert process["grows_outside_handles"] == (grows == "host")
    assert process["peak_resident_bytes"] >= process["resident_bytes"] > 0
    assert process["peak_resident_bytes"] > 50 << 20 and " resident when last read" in later.stdout


def test_top_samples_a_process_that_has_no_launcher():
    with serving(build(GROWING, OPENCL), "host", env=PRELOAD) as service:
        shown = run(REFAUDIT, "top", "--interval=250", service.pid, check=True).stdout
    assert re.search(r"; 1\.0 KiB live, peak 4\.0 KiB; [\d.]+ MiB resident\n", shown)
    assert f":{line_of(GROWING, 'batch')} in main (peak 4.0 KiB)\n" in shown
    assert NOTE in shown and "none running" in shown.split("refaudit top")[-1]


def test_resident_memory_in_another_pid_namespace():
    unshare = [need("unshare"), "--user", "--map-root-user", "--pid", "--fork"]
    if run(*unshare, "true").returncode:
        pytest.skip("this machine allows no namespaces")
    with serving(REFAUDIT, "run", *unshare, build(LEAKING, OPENCL)) as service:
        [process] = report(service.pid).processes
        pid = service.pid
        for _ in range(2):
            pid = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    assert process["pid"] == 1
    assert process["resident_bytes"] == pytest.approx(pages * os.sysconf("SC_PAGESIZE"), rel=0.05)


def test_metrics_add_up_processes_and_escape_labels(tmp_path):
    program = build(LEAKING, OPENCL)
    run(REFAUDIT, "run", '--label=a"b\\n\nc\udcff', "--format=prometheus", "--output", tmp_path / "run.prom",
        "sh", "-c", f"echo | {program}; echo | {program}")
    value = metrics((tmp_path / "run.prom").read_text())
    assert value("live_handles", type="cl_event", process='a"b\\n\\x0ac\\xff') == [200]
    assert value("site_live_handles", type="cl_event", function="serve") == [200]
    for name in ("live_bytes", "peak_bytes", "site_live_bytes", "site_peak_bytes"):
        assert value(name, type="cl_mem") == [2048]
    assert value("findings", kind="leak")[0] >= 2 and value("findings", kind="hoard") == [0]
    assert value("verdict", verdict="findings") == [1] and value("calls_total")[0] > 200


def test_top_replaces_its_file_and_prints_a_document_for_each_snapshot(tmp_path):
    path = tmp_path / "out" / "gpu.prom"
    path.parent.mkdir()
    path.write_text("old")
    with serving(build(LEAKING, OPENCL), env=PRELOAD) as service, open(path) as reader:
        rest = run(REFAUDIT, "top", "--snapshots=3", "--interval=10", "--format=prometheus", "--output", path,
                   "--format=json", service.pid, check=True).stdout
        assert reader.read() == "old" and list(path.parent.iterdir()) == [path]
        refused = run(REFAUDIT, "top", "--format=sarif", service.pid)
    assert refused.returncode == 125 and "not sarif" in refused.stderr
    value = metrics(path.read_text())
    assert value("live_handles", type="cl_event") == [100] and value("resident_bytes")[0] > 1 << 20
    for _ in range(3):
        document, end = json.JSONDecoder().raw_decode(rest)
        rest = rest[end:].lstrip()
        assert document["processes"][0]["end"] == "running"
    assert not rest


def test_first_snapshot_has_a_rate():
    with serving(build(GROWING, OPENCL), "handles", env=PRELOAD) as service:
        wait_until(lambda: report(service.pid).totals["cl_event"]["live"] > 50)
        row = run(REFAUDIT, "top", "--snapshots=1", service.pid).stdout.splitlines()[2]
    assert "cl_event" in row and int(row.split()[1]) > 0


def test_top_shows_a_refusal():
    source = "programs/refused_service.c"
    with serving(build(source, OPENCL), env=PRELOAD) as service:
        shown = run(REFAUDIT, "top", "--snapshots=1", service.pid).stdout
    assert re.search(rf"^exhaustion: .*:{line_of(source)} in main", shown, re.M)


@pytest.mark.parametrize("prefix", [[], UNPRIVILEGED], ids=["as-is", "unprivileged"])
def test_removed_ledger_is_reached_or_explained(prefix):
    with serving(*prefix, build(LEAKING, OPENCL), env=PRELOAD) as service:
        ledgers()[0].unlink()
        mapping = next(Path(f"/proc/{service.pid}/map_files").iterdir())
        may_read = run(*prefix, "head", "-c1", mapping).returncode == 0
        for command in (["report"], ["top", "--snapshots=1"]):
            done = run(*prefix, REFAUDIT, *command, service.pid)
            if may_read:
                assert "cl_event" in done.stdout
            else:
                assert done.returncode == 125 and "was removed while it ran" in done.stderr


def test_run_keeps_hold_of_a_removed_ledger():
    with serving(*UNPRIVILEGED, REFAUDIT, "run", build(LEAKING, OPENCL)) as launcher:
        [ledger] = ledgers()
        wait_until(lambda: any(ledger.read_bytes()[2048:4096]))
        ledger.unlink()
        done = run(*UNPRIVILEGED, REFAUDIT, "report", "--format=json", launcher.pid)
        os.kill(json.loads(done.stdout)["processes"][0]["pid"], signal.SIGKILL)
        said = launcher.stderr.read().decode()
    assert "100 cl_event" in said and "SIGKILL" in said and "had it open" in said and "are kept" not in said


@pytest.mark.parametrize("suffix", ["ledger", "unchecked"])
def test_run_is_incomplete_if_a_file_is_lost(suffix, tmp_path):
    done = audit("sh", "-c", f"{build('programs/leak_events.c', OPENCL)}; sleep 1; rm {tmp_path}/*.{suffix}",
                 options=["--ledger-dir", tmp_path])
    assert (done.verdict, done.status) == ("incomplete", 125) and "was removed during the run" in done.stderr
