"""C# on Mono and on .NET, and JavaScript on Node: the site is the user's function, in every tier."""
import json
import os
import re
from pathlib import Path

import pytest

from support.harness import TESTS, audit, line_of, missing, need, report, run, toolchain

ROUNDS = range(int(os.environ.get("REFAUDIT_ROUNDS", 1)))
FRAMES, THREADS, SCRIPT = "managed/Frames.cs", "managed/Threads.cs", "managed/frames.js"
# The first number leaves the code in its first tier, and the second has it optimised in mid-loop.
COLD, HOT = 50, 30000


def compiled(source, folder):
    program = folder / f"{Path(source).stem}.exe"
    run(need("mcs"), "-debug", f"-out:{program}", TESTS / source, check=True)
    framework = {"name": "Microsoft.NETCore.App", "version": "10.0.0"}
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": {"framework": framework}}))
    return program


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return compiled(FRAMES, tmp_path_factory.mktemp("frames"))


def dotnet():
    return toolchain("dotnet") / "lib/dotnet/dotnet"


def audit_node(flags, *arguments, **how):
    packages = toolchain("sarif") / "ffi/node_modules"
    if not packages.is_dir():
        missing("needs scripts/install-toolchains.sh sarif")
    node = toolchain("sarif") / "bin/node"
    result = audit(node, *flags, TESTS / SCRIPT, *arguments, env={"NODE_PATH": packages}, **how)
    assert result.stdout == ""
    if flags:
        Path(f"/tmp/perf-{result.processes[0]['pid']}.map").unlink()
    return result


def only_leak(result, count, function):
    assert result.status == 23, result.stderr
    found = [(f["kind"], f["count"], f["type"], f["site"]["function"]) for f in result.findings]
    assert found == [("leak", count, "cl_mem", function)], result.stderr
    return result.findings[0]


def functions(finding):
    return [frame["function"] for frame in finding["stack"] if frame.get("language") and frame["function"]]


@pytest.mark.parametrize("_", ROUNDS)
def test_mono_names_the_method_with_no_flag(frames, _):
    result = audit(need("mono"), frames, "leak", COLD)
    assert functions(only_leak(result, COLD, "Frames.Draw")) == ["Frames.Draw", "Frames.Main"]
    assert "mono --debug" in result.stderr
    assert not Path(f"/tmp/perf-{result.processes[0]['pid']}.map").exists()
    audit("mono", frames, "fixed", COLD).assert_clean()


def test_monos_interpreter_names_the_method_too(frames):
    only_leak(audit(need("mono"), "--interpreter", frames, "leak", COLD), COLD, "Frames.Draw")


@pytest.mark.parametrize("_", ROUNDS)
def test_mono_gives_the_line_while_threads_run_and_the_collector_stops_them(tmp_path, _):
    result = audit(need("mono"), "--debug", compiled(THREADS, tmp_path))
    site = only_leak(result, 2000, "Studio.Threads.Worker.Careless")["site"]
    assert (Path(site["file"]).name, site["line"]) == ("Threads.cs", line_of(THREADS))
    assert "mono --debug" not in result.stderr


@pytest.mark.parametrize("_", ROUNDS)
def test_dotnet_names_the_method_with_no_flag_and_in_every_tier(frames, _):
    cold = only_leak(audit(dotnet(), frames, "leak", COLD), COLD, "Frames.Draw")
    assert functions(cold) == ["Frames.Draw", "Frames.Main"]
    hot = only_leak(audit(dotnet(), frames, "leak", HOT, env={"DOTNET_JitNoInline": 1}), HOT, "Frames.Draw")
    assert hot["fingerprint"] == cold["fingerprint"]
    audit(dotnet(), frames, "fixed", HOT).assert_clean()


def test_dotnet_says_when_the_method_may_have_been_inlined(frames):
    result = audit(dotnet(), frames, "leak", COLD, env={"DOTNET_TieredCompilation": 0})
    assert result.status == 23 and "DOTNET_JitNoInline=1" in result.stderr


def test_dotnet_without_a_map_still_fails_and_says_how_to_get_names(frames):
    result = audit(dotnet(), frames, "leak", COLD, env={"DOTNET_PerfMapEnabled": 0})
    only_leak(result, COLD, None)
    assert "DOTNET_PerfMapEnabled=3" in result.stderr


def test_only_the_maps_of_checked_processes_stay_with_the_ledgers(frames, tmp_path):
    idle = tmp_path / "Idle.cs"
    idle.write_text("class Idle { static void Main() {} }")
    ledgers = tmp_path / "ledgers"
    result = audit("sh", "-c", '"$0" "$1" && "$0" "$2" leak 50', dotnet(), compiled(idle, tmp_path), frames,
                   options=["--ledger-dir", ledgers])
    [pid] = [process["pid"] for process in result.processes if process["calls"]]
    assert [path.name for path in ledgers.rglob("*.map")] == [f"perf-{pid}.map"]
    only_leak(report(ledgers), 50, "Frames.Draw")

    # Another method takes the same address, as happens once an assembly has been unloaded.
    [path] = ledgers.rglob("*.map")
    [line] = [line for line in path.read_text().splitlines() if "Frames::Draw" in line]
    path.write_text(path.read_text() + line.replace("Frames::Draw", "Plugin::Load") + "\n")
    later = report(ledgers)
    only_leak(later, 50, "Frames.Draw or Plugin.Load")
    assert "same address" in later.stdout


def test_a_run_without_dotnet_leaves_no_folder_for_maps(tmp_path):
    result = audit("sh", "-c", 'ls -d "$DOTNET_PerfMapJitDumpPath"', options=["--ledger-dir", tmp_path])
    folder = Path(result.stdout.strip())
    assert folder.parent == tmp_path and not folder.exists()


@pytest.mark.parametrize("_", ROUNDS)
def test_node_fails_without_flags_and_the_printed_ones_name_the_function(tmp_path, _):
    bare = audit_node([], "leak", HOT)
    assert only_leak(bare, HOT, None)["site"]["language"] == "javascript"
    [note] = [note for note in bare.report["notes"] if "--perf-basic-prof" in note]
    flags = re.findall(r"--[\w=+-]+", note)

    folder = tmp_path / "current"
    folder.mkdir()
    cold = only_leak(audit_node(flags, "leak", COLD, cwd=folder), COLD, "draw")
    assert (Path(cold["site"]["file"]).name, cold["site"]["line"]) == ("frames.js", line_of(SCRIPT))
    assert functions(cold) == ["draw", "<module>"]
    hot = only_leak(audit_node(flags, "leak", HOT, cwd=folder), HOT, "draw")
    assert hot["fingerprint"] == cold["fingerprint"]
    audit_node(flags, "fixed", HOT, cwd=folder).assert_clean()
    assert list(folder.iterdir()) == []


def test_node_with_only_a_map_guesses_no_name_for_an_interpreted_function(tmp_path):
    result = audit_node(["--perf-basic-prof"], "leak", 3, cwd=tmp_path)
    only_leak(result, 3, None)
    assert "--interpreted-frames-native-stack" in result.stderr
