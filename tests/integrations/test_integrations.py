"""Test runners, MPI and packaging, each with the real thing."""
import re
import shutil

import pytest
import yaml

from support.harness import (BUILD, LEVEL_ZERO, OPENCL, REFAUDIT, ROOT, SYSTEM_PYTHON, TESTS, audit, build,
                             level_zero_env, line_of, make, need, preloaded, report, run)

LEAK = "programs/leak_events.c"


@pytest.fixture
def prefix(tmp_path):
    make("install", f"PREFIX={tmp_path}/prefix")
    return tmp_path / "prefix"


def test_cmake_project_with_an_old_leak(prefix, tmp_path):
    def configure(project):
        shutil.rmtree(project / "build", ignore_errors=True)
        run(need("cmake"), "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={prefix}", check=True)
        run("cmake", "--build", project / "build", check=True)
        return project / "build"

    def each_way(folder):
        return [run("ctest", "--output-on-failure", *way, cwd=folder) for way in ([], ["-j24"], ["-T", "memcheck"])]

    project = shutil.copytree(ROOT / "examples/cmake", tmp_path / "project")
    run("cmake", "--build", configure(project), "--target", "refaudit-baseline", check=True)
    assert [done.returncode for done in each_way(project / "build")] == [0, 0, 0]

    (project / "build/solver").unlink()
    assert run("cmake", "--build", project / "build", "--target", "refaudit-baseline").returncode
    assert "warm_up" in (project / "leaks.json").read_text()

    project = project.rename(tmp_path / "renamed project")
    source = project / "solver.c"
    source.write_text("\n" * 20 + source.read_text())
    assert [done.returncode for done in each_way(configure(project))] == [0, 0, 0]

    source.write_text(source.read_text().replace("clReleaseEvent(ready);", ""))
    line = 1 + source.read_text().split("clCreateUserEvent")[0].count("\n")
    results = each_way(configure(project))
    for done in results:
        assert done.returncode and re.findall(r"\d+ - (\w+) \(Failed\)", done.stdout) == ["solve"], done.stdout
        assert f"solver.c:{line} in solve" in done.stdout
    assert "Memory Leak - 1" in results[2].stdout


def test_cmake_gates_tests_in_subdirectories(prefix, tmp_path):
    def configure(lines):
        (tmp_path / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.22)\nproject(gated NONE)\n"
                                                 f"find_package(refaudit REQUIRED)\nenable_testing()\n{lines}\n")
        return run(need("cmake"), "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path, check=True)

    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/CMakeLists.txt").write_text(
        "".join(f"add_test(NAME {name} COMMAND {build(LEAK, OPENCL)} {count})\n"
                for name, count in (("a", 0), ("b", 1)))
        + 'add_test(NAME c COMMAND sh -c "test $OWN = 1")\n'
          "set_property(TEST c PROPERTY ENVIRONMENT_MODIFICATION OWN=set:1)\n")
    assert "gates nothing" in configure("refaudit_gate_tests()\nadd_subdirectory(tests)").stderr
    assert "no effect" in configure("add_subdirectory(tests)\nrefaudit_gate_tests(OPTIONS require-calls=1)").stderr
    assert configure("add_subdirectory(tests)\nrefaudit_gate_tests()").stderr == ""
    assert re.findall(r"\d+ - (\w+) \(Failed\)", run("ctest", cwd=tmp_path / "build").stdout) == ["b"]

    configure("add_subdirectory(tests)")
    how = {"cwd": tmp_path / "build"}
    run(REFAUDIT, "run", "--format=baseline", "--output=leaks.json", "ctest", **how)
    assert audit("ctest", "--repeat", "until-fail:2", options=["--baseline=leaks.json"], **how).status == 0


def test_pytest_started_another_way_keeps_its_baseline(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import ctypes\n\ndef test_leaks():\n"
        "    opencl = ctypes.CDLL('libOpenCL.so.1')\n"
        "    opencl.clCreateContextFromType(None, ctypes.c_ulong(0xffffffff), None, None, None)\n")
    module = [SYSTEM_PYTHON, "-m", "pytest"]
    assert run(REFAUDIT, "run", "--format=baseline", "--output=leaks.json", *module, cwd=tmp_path).returncode == 23
    for command in ([need("pytest-3")], [*module, "-n2"]):
        result = audit(*command, options=["--baseline=leaks.json"], cwd=tmp_path)
        assert (result.status, len(result.findings), result.report["fixed"]) == (0, 1, [])


def test_pytest_plugin_passes_a_test_with_its_own_context(prefix, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import numpy, pyopencl as cl, pyopencl.array\n\ndef test_doubles():\n"
        "    queue = cl.CommandQueue(cl.create_some_context(False))\n"
        "    assert (cl.array.to_device(queue, numpy.ones(4, 'f')) * 2).get()[0] == 2\n")
    result = audit(SYSTEM_PYTHON, "-m", "pytest", "-p", "pytest_refaudit", cwd=tmp_path,
                   env={"PYTHONPATH": prefix / "share/refaudit"})
    assert "1 passed" in result.stdout, result.stdout


def test_meson_wrapper(tmp_path):
    program = build(LEAK, OPENCL)
    (tmp_path / "meson.build").write_text(f"project('gated')\napp = find_program('{program}')\n"
                                          "test('tidy', app, args: '0')\ntest('leaky', app, args: '1')\n")
    run(need("meson"), "setup", "build", cwd=tmp_path, check=True)
    done = run("meson", "test", "-C", "build", "--wrapper", f"{REFAUDIT} run --", cwd=tmp_path)
    assert re.search(r"tidy +OK", done.stdout) and re.search(r"leaky +FAIL .*23", done.stdout)


def test_header_counts_names_and_ignores():
    source = "programs/in_test_api.c"
    program = build(source, "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", OPENCL)
    assert run(program).stdout == "0 0 0 0 0 0 0 0\n"
    result = audit(program)
    assert result.stdout == preloaded(program).stdout == "1 0 3 1 2 5 -1 1\n"
    assert result.brief() == [("leak", 1, "cl_event", line_of(source))]
    assert result.stderr.count("named: upload done") == 2


def test_googletest_listener_fails_the_leaking_case():
    source = "programs/gtest_suite.cpp"
    program = build(source, "-lgtest", "-lgtest_main", OPENCL)
    assert run(program).returncode == 0
    result = audit(program)
    assert set(re.findall(r"\[  FAILED  \] (Events\.\w+)", result.stdout)) == {"Events.Leaks"}
    assert result.status == 1 and result.stderr.count(f"gtest_suite.cpp:{line_of(source)} in") == 2


def test_pytest_plugin_fails_exactly_the_leaking_test(prefix, tmp_path):
    shutil.copy(TESTS / "programs/pyopencl_suite.py", tmp_path / "test_suite.py")
    command = [SYSTEM_PYTHON, "-m", "pytest", "-q", "-rfE", "-p", "pytest_refaudit"]
    how = {"cwd": tmp_path, "env": {"PYTHONPATH": prefix / "share/refaudit"}}
    unchecked = run(*command, **how)
    assert unchecked.returncode and "refaudit is not preloaded" in unchecked.stderr
    assert "5 passed" in run(*command, "--refaudit-optional", **how).stdout
    output = audit(*command, **how).stdout
    assert re.findall(r"^(?:FAILED|ERROR) \S+::(\w+)", output, re.M) == ["test_leaks"], output
    assert "1 failed, 4 passed" in output and "leak: 1 cl_event" in output


def test_two_of_eight_mpi_ranks_leak(tmp_path):
    source = "programs/mpi_ranks.c"
    program = build(source, OPENCL, compiler=need("mpicc"))
    run("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", 8, REFAUDIT, "run",
        "--ledger-dir", tmp_path, "--fail-on=none", "--", program, check=True)
    result = report(tmp_path)
    assert result.brief() == [("leak", 2, "cl_event", line_of(source))]
    assert sorted(process["rank"] for process in result.processes) == list(range(8))
    assert "in: ranks 2, 5 of mpi_ranks" in result.stdout


def test_deb_runs_the_demo_outside_the_checkout(tmp_path):
    make("deb")
    run("dpkg-deb", "-x", *BUILD.glob("refaudit_*.deb"), tmp_path, check=True)
    run("gcc", "-g", "usr/share/refaudit/demo.c", OPENCL, cwd=tmp_path, check=True)
    done = run("usr/bin/refaudit", "run", "./a.out", cwd=tmp_path)
    assert done.returncode == 23 and "17,335 cl_event" in done.stderr


def test_pkg_config_and_completion(prefix):
    flags = run(need("pkg-config"), "--cflags", "refaudit", env={"PKG_CONFIG_PATH": prefix / "share/pkgconfig"}).stdout
    run("gcc", "-fsyntax-only", *flags.split(), "-xc", "-", input="#include <refaudit.h>\n", check=True)
    script = (f". {prefix}/share/bash-completion/completions/refaudit; COMP_WORDS=(refaudit run --qu); "
              f'COMP_CWORD=2; _refaudit {REFAUDIT}; echo "${{COMPREPLY[@]}}"')
    assert run("bash", "-c", script).stdout == "--quarantine\n"


def test_github_action_step(tmp_path):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    done = run("bash", "-c", step["run"], cwd=tmp_path,
               env={"GITHUB_ACTION_PATH": ROOT, "SARIF": "out.sarif", "COMMAND": f"{build(LEAK, OPENCL)} 2"})
    assert done.returncode == 23 and "::error file=" in done.stdout and (tmp_path / "out.sarif").exists()


def ask_often(way, *options):
    return audit(build("programs/asks_often.c", "-O1", LEVEL_ZERO), way, options=["--fail-on=none", *options],
                 env=level_zero_env(TEST_DRIVER_LENIENT=1), timeout=100)


def test_counting_while_another_thread_adds_records():
    assert [ask_often("count").status for _ in range(3)] == [0, 0, 0]


def test_names_and_reports_give_their_memory_back():
    assert ask_often("name", "--max-ledger=1").report["problems"] == []
    assert ask_often("report").stdout == "grew by 0\n"


@pytest.mark.parametrize("option, cause", [("--max-ledger=1", "size cap"), ("--ledger-dir=/proc", "not be created")])
def test_checks_fail_once_recording_has_stopped(option, cause):
    result = ask_often("stopped", option)
    assert (result.stdout, result.stderr.count(cause)) == ("1 1 1\n", 2), result.stderr
