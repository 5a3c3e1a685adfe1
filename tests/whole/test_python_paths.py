"""The variables, attributes and keys through which a Python program holds its handles."""
from collections import Counter

import pytest

from support.harness import SYSTEM_PYTHON, TESTS, audit, toolchain

SCRIPT = TESTS / "programs/python_holders.py"
COUNT = 12
VERSIONS = ["debian", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]
RING = "Stream.group -> Group.streams[] -> Stream, which holds it as Stream.buffer"
LIST_RING = "list[] -> list, which holds it as list[][]"
SCENES = {
    "containers": ["outputs[]", "nested[][][]", "queue[]", "long_list[]", "pairs[][]", "members[].done",
                   "as_keys.keys()[].done", 'few["weights"][]', 'few["biases"][]', "many[]", "numbered[]",
                   'records[]["result"]', "each_its_own[][]"],
    "attributes": ["server.pending[]", "with_dict.kept[]", "items.extra[]", "Hidden.cache[]", "Base.shared[]",
                   "crowded.last[]", "slots[].signal", "space.inner[]", "chain.head.next.signal", "library.pool[]"],
    "functions": ["registry.handlers[] -> closure of step() -> image", "remember -> defaults of remember()[][]",
                  "generator -> batch[] in produce()", "callback.__self__.state[]", "add.__self__[]",
                  "later.args[][]", "errors[].__traceback__ -> partial_result[] in fail()"],
    "running": ["results[] in train()", "captured[] in train()", "received[] in work()"],
}


def run_scene(scene, version="debian", binding="ctypes"):
    python = SYSTEM_PYTHON if version == "debian" else toolchain(f"python-{version}") / "bin/python"
    return audit(python, SCRIPT, binding, scene)


def paths_of(result):
    return [path for finding in result.report["findings"] if finding["type"] == "cl_event"
            for path in finding["holder"]["paths"]]


def counts_of(paths):
    counts = Counter()
    for path in paths:
        counts[path["path"]] += path["count"]
    return counts


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("scene", SCENES)
def test_each_way_of_keeping_is_named(scene, version):
    paths = paths_of(run_scene(scene, version))
    assert counts_of(paths) == dict.fromkeys(SCENES[scene], COUNT)
    assert not any(path["cycle"] for path in paths)


@pytest.mark.parametrize("version", VERSIONS[:-1])
def test_paths_lead_through_pyopencl_objects(version):
    assert counts_of(paths_of(run_scene("running", version, "pyopencl"))) == dict.fromkeys(SCENES["running"], COUNT)


@pytest.mark.parametrize("version, binding", [*((version, "ctypes") for version in VERSIONS), ("debian", "pyopencl")])
def test_only_what_nothing_else_holds_is_a_cycle(version, binding):
    paths = paths_of(run_scene("cycles", version, binding))
    assert counts_of(path for path in paths if path["cycle"]) == {RING: COUNT, LIST_RING: COUNT}
    assert counts_of(paths)["groups[].streams[].buffer"] == COUNT


def test_an_owner_comes_before_a_number_with_its_address():
    assert counts_of(paths_of(run_scene("numbers"))) == dict.fromkeys(["addresses[]", "owners[][][]", "array"], COUNT)


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_odd_keys_stay_short_and_plain_text(version):
    paths = set(counts_of(paths_of(run_scene("odd_keys", version))))
    [wide] = [path for path in paths if path.startswith("wide")]
    assert len(wide.encode()) <= 240 and "é...é" in wide and wide.endswith('é"][]')
    assert paths - {wide} == {
        r'quoted["say \"hi\" \\ <b>"][]', r'controls["a\x0ab\x1b[31m\x00\x9b\u202e"][]',
        r'undecodable["caf\udcff"][]', "raw[][]", 'unicode["événement 事 🙂"][]', f'long["{"k" * 48}..."][]',
        "deep..." + "[]" * 32}


@pytest.mark.parametrize("version", ["3.10", "debian", "3.14"])
def test_a_thread_may_change_containers_meanwhile(version):
    result = run_scene("changing", version)
    assert counts_of(paths_of(result)) == {"steady[]": COUNT}
    assert result.stdout == "survived\n" and not result.report["problems"], result.stderr


def test_unknown_interpreter_gets_no_python_path():
    paths = counts_of(paths_of(run_scene("containers", "3.9")))
    assert paths and not set(paths) & set(SCENES["containers"])
