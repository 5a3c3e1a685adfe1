"""Installing from a clone and from the tarball, then moving the installation."""
import re
import shutil

import pytest

from support.harness import ROOT, build, line_of, make, run

MAKE = ["make", "-j2", "CFLAGS=-O0", "RECORDER_LTO="]


@pytest.mark.parametrize("origin", ["clone", "tarball"])
def test_moved_installation_runs_the_demo(origin, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    tree = tmp_path / "tree"
    run("git", "clone", "-q", ROOT, tree, check=True)
    if origin == "tarball":
        run("make", "dist", cwd=tree, check=True)
        run("tar", "xf", *tree.glob("build/refaudit-*.tar.gz"), cwd=tmp_path, check=True)
        shutil.rmtree(tree)
        [tree] = tmp_path.glob("refaudit-*")
    run(*MAKE, "install", "build/demo", "PREFIX=/opt/x", f"DESTDIR={tmp_path}/stage", cwd=tree,
        check=True, env={"MAKEFLAGS": None})
    demo = shutil.copy(tree / "build/demo", tmp_path)
    shutil.rmtree(tree)
    prefix = (tmp_path / "stage/opt/x").rename(tmp_path / "moved: here")

    place = f"examples/demo.c:{line_of(ROOT / 'examples/demo.c', 'leaks')} in"
    done = run(prefix / "bin/refaudit", "run", "--", demo, cwd="/")
    assert done.returncode == 23 and place in done.stderr, done.stderr
    prefix = prefix.rename(tmp_path / "moved")
    assert place in run(demo, env={"LD_PRELOAD": prefix / "lib/librefaudit.so"}, cwd="/").stderr
    assert (prefix / "share/man/man1/refaudit.1").exists()


def test_installed_manual_has_no_broken_link_and_uninstall_removes_all(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/other").touch()
    make("install", f"PREFIX={tmp_path}")
    links = [page.parent / link for page in (tmp_path / "share/doc/refaudit").rglob("*.md")
             for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text())]
    assert len(links) > 20 and [link for link in links if not link.exists()] == []
    make("uninstall", f"PREFIX={tmp_path}")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file() or path.name == "refaudit"] == ["other"]


def run_make(*words, **how):
    return run("make", *words, cwd=ROOT, env={"MAKEFLAGS": None, "MAKELEVEL": None}, **how)


def test_make_is_quiet_unless_asked(tmp_path):
    target = [f"BUILD={tmp_path}", tmp_path / "report/base/map.o"]
    assert run_make(*target, check=True).stdout == f"building refaudit in {tmp_path}\n"
    target[1].unlink()
    assert "-c report/base/map.c" in run_make(*target, "V=1", check=True).stdout
    assert re.search(r"^uninstall +remove", run_make("help", check=True).stdout, re.M)


@pytest.mark.parametrize("setting, message", [
    ("PYTHON=false", "Python 3.6 or later"), ("MAKE_VERSION=4.1", "GNU make 4.2 or later"),
    ("CPPFLAGS=-U__GNUC__ -D__GNUC__=7", "gcc 8 or later"), ("CPPFLAGS=-nostdinc", "glibc 2.28 or later")])
def test_build_names_the_tool_that_is_too_old(setting, message, tmp_path):
    done = run_make(f"BUILD={tmp_path}", setting)
    assert done.returncode and f"refaudit needs {message}" in done.stderr


def test_undefined_symbol_fails_the_link(tmp_path):
    (tmp_path / "late.c").write_text("void too_new(void);\nvoid call(void) { too_new(); }\n")
    only_object = build(tmp_path / "late.c", "-c", "-fPIC", name="late.o")
    done = run_make(f"BUILD={tmp_path}", f"RECORDER_OBJECTS={only_object}", "recorder")
    assert done.returncode and "undefined reference to `too_new'" in done.stderr
