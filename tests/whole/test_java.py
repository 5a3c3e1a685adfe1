"""A Java program's leaks fail the gate at its own lines, and the JVM is none the worse for being asked."""
import os
from pathlib import Path

import pytest

from support.harness import OPENCL, ROOT, SHARED, TESTS, audit, build, line_of, missing, need, run

FRAMES, AWKWARD = "programs/java/Frames.java", "programs/java/Awkward.java"
LWJGL = Path("/usr/share/java/lwjgl.jar")
CONTEXT = ("leak", 1, "cl_context", line_of(FRAMES, "context"))
ROUNDS = range(int(os.environ.get("REFAUDIT_ROUNDS", 1)))


@pytest.fixture(scope="module")
def jdk():
    return Path(need("javac")).resolve().parents[1]


def with_headers(jdk):
    return f"-I{jdk}/include", f"-I{jdk}/include/linux"


@pytest.fixture(scope="module")
def java(jdk, tmp_path_factory):
    """Runs a class under refaudit. PoCL's LLVM would take the JVM's signals, so libjsig chains them."""
    if not LWJGL.exists():
        missing("liblwjgl-java is not installed")
    classes = tmp_path_factory.mktemp("classes")
    run(jdk / "bin/javac", "-J-XX:TieredStopAtLevel=1", "-cp", LWJGL, "-d", classes, TESTS / FRAMES, TESTS / AWKWARD,
        check=True)
    natives = build("programs/java/awkward.c", "-g0", *SHARED, *with_headers(jdk), OPENCL)

    def audited(*words, **how):
        return audit(jdk / "bin/java", "-XX:-UsePerfData", "-Djava.library.path=/usr/lib/jni", f"-Dnatives={natives}",
                     "-cp", f"{LWJGL}:{classes}", *words, env={"LD_PRELOAD": jdk / "lib/libjsig.so"}, **how)
    return audited


def test_our_declarations_agree_with_the_headers(jdk):
    run(build("programs/java/interfaces.c", f"-I{ROOT}/interpose", *with_headers(jdk)), check=True)


@pytest.mark.parametrize("_", ROUNDS)
def test_a_leak_is_at_the_users_line_and_its_twin_is_clean(java, _):
    result = java("Frames", "leak", 500, cwd=TESTS / "programs/java")
    assert (result.status, result.brief()) == (23, [("leak", 500, "cl_mem", line_of(FRAMES)), CONTEXT]), result.stderr
    site = result.findings[0]["site"]
    assert (site["function"], site["file"], site["language"]) == ("Frames.frame", "Frames.java", "java")
    assert "return CL10.clCreateBuffer(" in result.stderr and "held by" not in result.stderr
    assert "was lost" not in result.stderr and result.stdout == "done\n"
    java("Frames", "clean", 500).assert_clean()


def test_compiling_changes_no_fingerprint(java):
    compiling = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Frames::*",
                 "-XX:CompileCommand=compileonly,*CL10::*", "-XX:CompileThresholdScaling=0.02"]
    results = [java(*flags, "Frames", "leak", 800) for flags in (["-Xint"], compiling)]
    [interpreted, _], [compiled, _] = (result.findings for result in results)
    assert interpreted["fingerprint"] == compiled["fingerprint"] and compiled["count"] == 800
    assert "other stack" not in results[1].stderr and compiled["site"]["function"] == "Frames.frame"


@pytest.mark.parametrize("mode, kind, advice", [("collector", "leak", "no finalizer or Cleaner at exit"),
                                                ("late", "hoard", "collector does not see")])
def test_advice_does_not_count_on_the_collector(java, mode, kind, advice):
    result = java("Frames", mode, 1500)
    assert result.brief()[0] == (kind, 1500, "cl_mem", line_of(FRAMES)), result.stderr
    assert advice in result.findings[0]["help"] and "try-with-resources" in result.findings[0]["help"]


def test_calls_from_awkward_places(java):
    """-Xcheck:jni prints whatever breaks JNI's rules."""
    result = java("-Xcheck:jni", "Awkward", "leak")
    assert (result.status, result.stdout) == (23, "still pending\n"), result.stderr
    named = [f["site"]["line"] for f in result.errors if f["site"].get("language") == "java"]
    assert sorted(named) == [line_of(AWKWARD, mark) for mark in ("critical", "pending", "thread", "hook")]
    # The end of a stack has no room for the JVM to work in, and the leak fails the gate all the same.
    assert len(result.errors) == 5 and "(-Xss)" in result.stderr
    assert [(f["count"], f["bytes"]) for f in result.report["findings"] if f["kind"] == "kept"] == [(1, 128)]
    # A stack that is cut short may hide Java, so at this depth every thread and fiber tries to ask.
    twin = java("-Xcheck:jni", "Awkward", "clean", options=["--depth=1"])
    assert (twin.status, twin.errors, twin.stdout) == (0, [], "still pending\n"), twin.stderr


@pytest.mark.parametrize("_", ROUNDS)
def test_collections_and_exit_while_threads_make_calls(java, _):
    result = java("Awkward", "busy")
    assert (result.status, result.stdout) == (7, ""), result.stderr
