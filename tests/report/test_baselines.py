"""A baseline through the changes of real life, and the files that a gate reads and writes."""
import json
import re
import shutil
import xml.etree.ElementTree as xml

import pytest

from bench.measure_gate import measure
from support.harness import OPENCL, REFAUDIT, SHARED, SYSTEM_PYTHON, TESTS, audit, build, line_of, report, run

LEAK = "programs/leak_events.c"


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def compile(self, body, functions="", file="src/ops.c", flags=("-g",)):
        (self.folder / file).parent.mkdir(exist_ok=True)
        (self.folder / file).write_text(f'#include "opencl_setup.h"\nstruct gpu gpu;\n{functions}\nint main(void) {{\n'
                                        f"gpu = gpu_open();\n{body}\ngpu_close(gpu);\n}}\n")
        run("gcc", *flags, f"-I{TESTS}/include", file, OPENCL, cwd=self.folder, check=True)
        return self

    def audit(self, *options):
        return audit("./a.out", cwd=self.folder, options=options)

    def write(self, form, name, *options):
        return run(REFAUDIT, "run", f"--format={form}", "--output", name, *options, "./a.out", cwd=self.folder)

    def gate(self):
        return self.audit("--baseline=leaks.json")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "user")


@pytest.mark.parametrize("form", ["baseline", "json"])
@pytest.mark.parametrize("line, small, large, was", [
    ("for (int i = 0; i < N; i++) clRetainContext(gpu.context);", 1, 1000, "(was 1 reference, now 1,000)"),
    ("NEW_BUFFER(gpu, N);", 1024, 100_000_000, "(was 1.0 KiB)")])
def test_references_and_bytes_count(project, form, line, small, large, was):
    project.compile(line, flags=["-g", f"-DN={small}"]).write(form, "leaks.json")
    assert project.gate().status == 0
    result = project.compile(line, flags=["-g", f"-DN={large}"]).gate()
    assert (result.status, result.findings[0]["baseline"]) == (23, "grown") and was in result.stderr, result.stderr


def test_one_leak_fixed_and_another_added_in_the_same_function(project):
    project.compile("cl_event first = NEW_EVENT(gpu);").write("baseline", "leaks.json")
    result = project.compile("cl_event first = NEW_EVENT(gpu);\nclReleaseEvent(first);\n"
                             "cl_event second = NEW_EVENT(gpu);").gate()
    assert (result.status, result.findings[0]["baseline"], len(result.report["fixed"])) == (23, "new", 1)


def test_same_line_fixed_in_one_function_and_added_to_another(project):
    function = "void %s(void) {\ncl_event event = NEW_EVENT(gpu);\n%s\n}\n"
    project.compile("one();", function % ("one", "")).write("baseline", "leaks.json")
    functions = function % ("one", "clReleaseEvent(event);") + function % ("two", "")
    assert project.compile("one();\ntwo();", functions).gate().status == 23


@pytest.mark.parametrize("name, file, flags", [("after", "src/ops.c", ["-g"]), ("before", "src/moved.c", ["-g"]),
                                               ("before", "src/ops.c", ["-O2"])])
def test_moved_leak_is_neither_new_nor_fixed(project, name, file, flags):
    function = "static void %s(void) {\nNEW_EVENT(gpu);\n}"
    project.compile("before();", function % "before").write("baseline", "leaks.json")
    result = project.compile(f"{name}();", function % name, file, flags).gate()
    assert (result.status, result.report["fixed"], result.findings[0]["moved"]) == (0, [], True)
    assert "moved: leak of 1 cl_event" in result.stderr


@pytest.mark.parametrize("form", ["baseline", "json"])
def test_leaking_line_moves_into_a_helper_in_the_same_file(project, form):
    line = "cl_event event = NEW_EVENT(gpu);"
    project.compile("work();", f"static void work(void) {{\n{line}\n}}").write(form, "leaks.json")
    helper = f"static void helper(void) {{\n{line}\n}}\n"
    result = project.compile("work();", helper + "static void work(void) {\nhelper();\n}").gate()
    assert (result.status, result.report["fixed"], result.findings[0]["moved"]) == (0, [], True), result.stderr
    repaired = f"static void work(void) {{\n{line}\nclReleaseEvent(event);\nhelper();\n}}"
    assert project.compile("work();", helper + repaired).gate().status == 23


@pytest.mark.parametrize("statements", [0, 30])
def test_one_line_function_is_renamed_with_its_file(project, statements):
    """The longer line is quoted only in part, and the new name moves the cut."""
    function = "static void %s(int n) { NEW_EVENT(gpu); " + "n += 1; " * statements + "}"
    project.compile("before(0);", function % "before").write("baseline", "leaks.json")
    (project.folder / "src/ops.c").unlink()
    result = project.compile("long_after(0);", function % "long_after", "src/renamed.c").gate()
    assert (result.status, result.findings[0]["moved"]) == (0, True), result.stderr
    other = "static void other(int n) { NEW_EVENT(gpu); n -= 2; " + "n += 1; " * statements + "}"
    assert project.compile("other(0);", other, "src/renamed.c").gate().status == 23


def test_generated_refactorings():
    assert [result for result in measure(range(12)) if not all(result[1:])] == []


def test_baseline_is_the_same_wherever_it_is_written(tmp_path):
    for name in ("here", "there"):
        Project(tmp_path / name).compile("NEW_EVENT(gpu);\nNEW_BUFFER(gpu, 8);").write("baseline", "leaks.json")
    text = (tmp_path / "here/leaks.json").read_text()
    assert text == (tmp_path / "there/leaks.json").read_text() and '"src/ops.c"' in text
    assert text.index("NEW_BUFFER") < text.index("NEW_EVENT")


def test_samples_of_version_2_open(project):
    project.compile("make();", "static void make(void) {\nNEW_EVENT(gpu);\n}")
    assert project.audit("--baseline", TESTS / "samples/baselines/v2.json").status == 0
    assert project.audit("--suppressions", TESTS / "samples/suppressions/v2.supp").status == 0


def test_label_that_is_not_utf8(project):
    label = b"--label=caf\xe9".decode(errors="surrogateescape")
    project.compile("NEW_EVENT(gpu);").write("json", "leaks.json", label)
    assert project.audit(label, "--baseline=leaks.json").status == 0


def test_large_baseline_takes_little_memory(project):
    whole = project.compile("NEW_EVENT(gpu);").audit().report
    whole["findings"] *= 10000
    size = (project.folder / "leaks.json").write_text(json.dumps(whole))
    script = "import os, sys\nprint(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
    done = run(SYSTEM_PYTHON, "-c", script, REFAUDIT, "run", "--baseline=leaks.json", "true", cwd=project.folder)
    assert "no GPU call" in done.stderr and 1024 * int(done.stdout) < 5 * size


def test_generated_rule_leaves_a_helpers_other_callers_alone(project):
    functions = "void make(void) {\nNEW_EVENT(gpu);\n}\nvoid old(void) {\nmake();\n}\nvoid added(void) {\nmake();\n}"
    project.compile("old();", functions).write("suppressions", "rules")
    assert project.audit("--suppressions=rules").status == 0
    result = project.compile("old();\nadded();", functions).audit("--suppressions=rules")
    assert [f["stack"][1]["function"] for f in result.findings] == ["added"]


def test_generating_into_the_rules_in_use_keeps_them(project):
    project.compile("NEW_EVENT(gpu);\nNEW_BUFFER(gpu, 8);")
    (project.folder / "rules").write_text("leak:main type=cl_mem # mine")
    project.write("suppressions", "rules", "--suppressions=rules")
    assert "# mine\n" in (project.folder / "rules").read_text() and project.audit("--suppressions=rules").status == 0
    assert "would destroy" in project.write("json", "rules", "--suppressions=rules").stderr
    assert "# mine\n" in (project.folder / "rules").read_text()


@pytest.mark.parametrize("pattern, status", [('"main"', 0), ("ops.c:6", 0), ("ops.c:7", 23), ("^src/ops.c$", 0),
                                             ("^rc/ops.c$", 23), ("user", 23), ("user/src", 0)])
def test_patterns_as_people_type_them(project, pattern, status):
    (project.folder / "rules").write_text(f"leak:{pattern}\n")
    result = project.compile("NEW_BUFFER(gpu, 8);").audit("--suppressions=rules")
    assert (result.status, len(result.report["unused_suppressions"])) == (status, status != 0)


def test_sarif_as_github_needs_it(project):
    def results(*options):
        project.write("sarif", "out.sarif", *options)
        return json.loads((project.folder / "out.sarif").read_text())["runs"][0]["results"]

    project.compile("NEW_EVENT(gpu);").write("baseline", "leaks.json")
    (project.folder / "rules").write_text("leak:main\n")
    assert results("--baseline=leaks.json") == results("--suppressions=rules") == []
    (project.folder / "build").mkdir()
    for flags in ([], [f"-fdebug-prefix-map={project.folder}/build=."]):
        run("gcc", "-g", *flags, f"-I{TESTS}/include", "../src/ops.c", "-o", "../a.out", OPENCL,
            cwd=project.folder / "build", check=True)
        assert results()[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "src/ops.c"


def test_sarif_result_in_generated_code_has_a_location(tmp_path):
    script = ("import ctypes, mmap, struct\nmake = ctypes.CDLL('libOpenCL.so.1').clCreateContextFromType\n"
              "code = mmap.mmap(-1, 4096, prot=7)\n"
              "code.write(b'\\x50\\x48\\xb8' + struct.pack('Q', ctypes.cast(make, ctypes.c_void_p).value)"
              " + b'\\xff\\xd0\\x59\\xc3')\n"
              "ctypes.CFUNCTYPE(*[ctypes.c_long] * 6)(ctypes.addressof(ctypes.c_char.from_buffer(code)))"
              "(0, 0xffffffff, 0, 0, 0)")
    run(REFAUDIT, "run", "--depth=1", "--format=sarif", "--output", tmp_path / "o.sarif", SYSTEM_PYTHON, "-c", script)
    [result] = json.loads((tmp_path / "o.sarif").read_text())["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "unknown"


def test_github_says_incomplete_first(tmp_path):
    audit(build(LEAK, OPENCL), options=["--ledger-dir", tmp_path])
    (tmp_path / "broken.ledger").write_text("x")
    assert run(REFAUDIT, "report", "--format=github", tmp_path).stdout.startswith("::error title=refaudit incomplete")


def test_junit_keeps_long_commands_apart(tmp_path):
    program = build(LEAK, OPENCL)
    run(REFAUDIT, "run", "--format=junit", "--output", tmp_path / "o.xml", "sh", "-c",
        "; ".join(f"{program} 1 0 {'x' * 70} {name}" for name in "ab"))
    assert sorted(case.get("name")[-1] for case in xml.parse(tmp_path / "o.xml").iter("testcase")) == ["a", "b"]


@pytest.mark.parametrize("options, warnings", [
    ("--output r.json", ["r.json gets text"]), ("--format json --output r.json", []),
    ("--output a.txt --format json --output b.json", ["a.txt gets json", "b.json gets text"])])
def test_extension_that_contradicts_the_format(tmp_path, options, warnings):
    assert re.findall(r"\S+ gets \w+", run(REFAUDIT, "run", *options.split(), "true", cwd=tmp_path).stderr) == warnings


def test_debug_file_is_found_by_build_id_under_any_name(tmp_path):
    program = shutil.copy(build(LEAK, "-Wl,--build-id=0x0123456789abcdef", OPENCL), tmp_path / "app")
    (tmp_path / "debug/deep").mkdir(parents=True)
    run("objcopy", "--only-keep-debug", program, tmp_path / "debug/deep/app.1.2.debug", check=True)
    run("strip", program, check=True)
    assert "build-id 0123456789abcdef" in audit(program, options=["--ledger-dir", tmp_path / "ledgers"]).stderr
    assert report(tmp_path / "ledgers", options=["--debug-dir", tmp_path / "debug"]).brief()[0][3] == line_of(LEAK)


@pytest.mark.parametrize("depth", [8, 64])
def test_memory_that_the_runtime_frees_at_exit_is_a_leak(depth):
    source = "programs/swept_at_exit.c"
    driver = build(source, "-DDRIVER", *SHARED, name="libcuda.so")
    runtime = build(source, "-DRUNTIME", "-g0", *SHARED, driver, name="libcudart.so")
    result = audit(build(source, runtime, driver), options=[f"--depth={depth}"])
    assert [(f["kind"], f["bytes"], f["site"]["line"]) for f in result.findings] == [("leak", 4096, line_of(source))]
