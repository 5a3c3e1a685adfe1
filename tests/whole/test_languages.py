"""Rust, Fortran, and workers that leave by _exit. REFAUDIT_ROUNDS repeats each pair."""
import os

import pytest

from support.harness import OPENCL, SYSTEM_PYTHON, TESTS, audit, build, line_of, need, run

FOLDER = TESTS / "programs/languages"


def check_pair(command, source, function):
    """Returns the finding of the leaky run."""
    for _ in range(int(os.environ.get("REFAUDIT_ROUNDS", 1))):
        audit(*command, "repaired").assert_clean()
        result = audit(*command, "leaky")
        [finding] = result.errors
        site = finding["site"]
        assert (result.status, finding["kind"], site["function"], site["line"]) == (
            23, "leak", function, line_of(FOLDER / source)), result.stderr
    return finding


def assert_suppressed_by(pattern, program, folder):
    (folder / "rules").write_text(f"leak:{pattern}\n")
    audit(program, "leaky", options=["--suppressions", folder / "rules"]).assert_clean()


@pytest.mark.parametrize("scheme, level", [("legacy", "0"), ("legacy", "2"), ("v0", "0")])
def test_rust(scheme, level, tmp_path):
    # RUSTC_BOOTSTRAP lets every release choose either scheme.
    rustc = ["env", "RUSTC_BOOTSTRAP=1", need("rustc"), "--edition=2021", "-g", f"-Copt-level={level}",
             "-Zunstable-options", f"-Csymbol-mangling-version={scheme}", "--out-dir", tmp_path]
    run(*rustc, "--crate-type=lib", f"--remap-path-prefix={FOLDER}=/home/a/.cargo/registry/src/binding-1.0",
        FOLDER / "binding.rs", check=True)
    run(*rustc, "--extern", f"binding={tmp_path}/libbinding.rlib", FOLDER / "forgets.rs", check=True)
    finding = check_pair([tmp_path / "forgets"], "forgets.rs", "<forgets::Blur as forgets::Stage>::step")
    assert finding["count"] == 500
    assert_suppressed_by("^<forgets::Blur*as*forgets::Stage>::step$", tmp_path / "forgets", tmp_path)
    if scheme == "legacy":
        assert_suppressed_by("^_ZN48_$LT$forgets$", tmp_path / "forgets", tmp_path)


def test_fortran(tmp_path):
    run(need("gfortran"), "-g", FOLDER / "forgets.f90", OPENCL, "-o", "forgets", cwd=tmp_path, check=True)
    finding = check_pair([tmp_path / "forgets"], "forgets.f90", "solver::step")
    # Baselines have this from the release that named the function __solver_MOD_step.
    assert finding["fingerprint"] == "8f453449d872b6f5"
    for pattern in ("^solver::step$", "^__solver_MOD_step$"):
        assert_suppressed_by(pattern, tmp_path / "forgets", tmp_path)


@pytest.mark.parametrize("way", ["fork", "forkserver"])
def test_python_worker(way):
    finding = check_pair([SYSTEM_PYTHON, FOLDER / "workers.py", way], "workers.py", "work")
    assert finding["count"] == 500


def test_only_what_is_lost_at_a_successful_exit_is_a_leak():
    source = "programs/languages/leaves_at_once.c"
    result = audit(build(source, "-O2", OPENCL), 0)
    assert [(f["kind"], f["count"], f["site"]["line"]) for f in result.errors] == [("leak", 20, line_of(source))]
    twin = audit(build(source, "-O2", "-DREPAIRED=1", OPENCL), 0)
    assert (twin.status, {f["kind"] for f in twin.findings}) == (0, {"live"}) and "1 left by _exit" in twin.stderr
    failed = audit(build(source, "-O2", OPENCL), 3)
    assert (failed.status, failed.errors) == (3, [])
