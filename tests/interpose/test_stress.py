"""Seeded mixes of threads, forks, plugins, stacks, locales, closed descriptors and endings, against native runs."""
import itertools
import os
import shutil
import time

from support.harness import LEVEL_ZERO, RECORDER, REFAUDIT, SHARED, build, level_zero_env, run

SECONDS = float(os.environ.get("REFAUDIT_STRESS_SECONDS", 0))
WAYS = {"native": [], "preload": ["env", f"LD_PRELOAD={RECORDER}", "REFAUDIT_OPTIONS=verify-stacks"],
        "run": [REFAUDIT, "run", "--verify-stacks", "--fail-on=none", "--"]}


def observe(words, folder):
    folder.mkdir()
    done = run(*words, cwd=folder, timeout=60, env=level_zero_env(TMPDIR=folder))
    files = {path.name: path.read_text() for path in folder.iterdir() if not path.name.startswith("refaudit-")}
    shutil.rmtree(folder)
    assert len(files) == 4 and "incomplete" not in done.stderr and "-release" not in done.stderr, done.stderr
    return done.returncode, done.stdout, files


def test_output_files_and_status_are_the_native_ones(tmp_path):
    plugins = [build("programs/reloads_plugin.c", "-DPLUGIN", *SHARED, *flags, LEVEL_ZERO)
               for flags in (["-O0"], ["-O2"], ["-O1", "-Wl,--build-id=none"])]
    program, end = build("programs/stress.c", "-O1", LEVEL_ZERO), time.monotonic() + SECONDS
    for seed in itertools.takewhile(lambda seed: seed < 12 or time.monotonic() < end, itertools.count()):
        seen = {way: observe([*words, program, seed, *plugins], tmp_path / way) for way, words in WAYS.items()}
        assert seen["preload"] == seen["run"] == seen["native"], f"seed {seed}"
    print(f"{seed + 1} seeds")
