"""Installing from a clone and from the tarball, then moving the installation."""
import shutil

import pytest

from support.harness import ROOT, line_of, run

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
