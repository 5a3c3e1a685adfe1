"""Vulkan: its table, each way in, and each kind of finding, on lavapipe."""
import re
import sys
from pathlib import Path

import pytest

from api_table import read_table
from support.error_paths import inject
from support.harness import ROOT, SHARED, VULKAN, audit, build, line_of, run
from support.vulkan import FAULTS, SOURCE, check_pair

REGISTRY = Path("/usr/share/vulkan/registry/vk.xml")
TABLE = read_table(ROOT / "interpose/api/vulkan.api")


@pytest.fixture(scope="module")
def program():
    return build(SOURCE, VULKAN)


def test_table_has_every_create_and_allocate_of_the_registry(tmp_path):
    (tmp_path / "installed.api").write_text(
        run(sys.executable, "-B", ROOT / "scripts/vulkan_table.py", REGISTRY, check=True).stdout)
    installed = read_table(tmp_path / "installed.api")
    making = {name for name in [*installed.functions, *installed.plain] if re.match("vk(Create|Allocate)", name)}
    assert len(making) > 55
    recording = {name for name, row in TABLE.functions.items() if row.quirk or row.arguments[-1].role == "new"}
    assert making - recording - set(TABLE.exempt) == set()
    assert [name for name, row in installed.functions.items() if TABLE.functions.get(name, row) != row] == []


def test_calls_that_record_commands_have_no_wrapper():
    assert "vkCmdDispatch" in TABLE.plain
    assert [name for name in TABLE.functions if re.match("vk(Cmd|(Begin|End|Reset)CommandBuffer)", name)] == []


def test_every_wrapped_function_that_the_loader_exports_is_exported():
    loader = run("gcc", "-print-file-name=libvulkan.so.1", check=True).stdout.strip()
    exported = set(re.findall(r"vk\w+", run("nm", "-D", "--defined-only", loader, check=True).stdout))
    assert "vkCreateSwapchainKHR" in exported and exported & set(TABLE.unexported) == set()


@pytest.mark.parametrize("fault", FAULTS)
def test_pair(program, fault):
    check_pair(program, fault)


@pytest.mark.parametrize("layers", ["", "VK_LAYER_KHRONOS_validation:VK_LAYER_MESA_overlay"])
@pytest.mark.parametrize("flags", [[VULKAN], ["-DLOOKED_UP"], ["-DLOOKED_UP", "-DFROM_INSTANCE_ONLY"],
                                   ["-DLOOKED_UP", *SHARED]], ids=["linked", "device", "instance", "plugin"])
def test_way_in(flags, layers, tmp_path):
    program = build(SOURCE, *flags)
    if "-shared" in flags:
        # The plugin has main, and exports its variables under the functions' names.
        (tmp_path / "host.c").write_text(
            "#include <dlfcn.h>\nint main(int count, char **words) {\n"
            f'return ((int (*)(int, char **))dlsym(dlopen("{program}", RTLD_NOW), "main"))(count, words); }}\n')
        program = build(tmp_path / "host.c")
    result = check_pair(program, "memory", env={"VK_INSTANCE_LAYERS": layers})
    assert (result.status, result.findings[0]["bytes"]) == (23, 100 << 20)
    assert {name: total["created"] for name, total in result.totals.items()} == {
        "VkInstance": 1, "VkDevice": 1, "VkDeviceMemory": 25, "VkFence": 1}
    assert [related["relation"] for related in result.findings[0]["related"]] == ["parent-destroyed"]


def test_name_and_holder_are_reported(program):
    result = audit(program, "named", "faulty")
    assert result.findings[0]["names"] == ["shadow pass"] and "frames[].done" in result.stderr, result.stderr


def test_leaked_pool_has_its_buffers_as_pins(program):
    [finding] = audit(program, "command_pool", "faulty").findings
    assert {"type": "VkCommandBuffer", "count": 3} in finding["pins"]


def test_budget(program):
    result = audit(program, "hoard", "faulty", options=["--max-live=VkFence=100"])
    assert ("limit", 3000, "VkFence", line_of(SOURCE, "fences")) in result.brief() and result.status == 23
    audit(program, "hoard", "repaired", options=["--max-live=VkFence=100"]).assert_clean()


def test_exhaustion(program):
    audit(program, "runs_out", "repaired").assert_clean()
    [finding] = audit(program, "runs_out", "faulty").findings
    assert (finding["kind"], finding["bytes"], finding["largest"][0]["site"]["line"]) == (
        "exhaustion", 32 << 20, line_of(SOURCE, "runs_out"))


def test_release_after_the_loader_has_gone():
    check_pair(build(SOURCE, "-DLOOKED_UP"), "late", [("late-release", 1, "VkInstance", "late")])


def test_released_at_exit(program):
    for way, count in (("faulty", 1), ("repaired", 0)):
        findings = audit(program, "at_exit", way).report["findings"]
        assert [f["kind"] for f in findings if f["type"] == "VkFence"] == ["released-at-exit"] * count


def test_error_path(program):
    assert inject(program, "error_path", "faulty").brief() == [("leak", 1, "VkFence", line_of(SOURCE, "error_path"))]
    inject(program, "error_path", "repaired").assert_clean()


def test_baseline(program, tmp_path):
    audit(program, "memory", "faulty", options=["--format=baseline", "--output", tmp_path / "known"])
    assert audit(program, "memory", "faulty", options=["--baseline", tmp_path / "known"]).status == 0
    assert audit(program, "named", "faulty", options=["--baseline", tmp_path / "known"]).status == 23


def test_shared_handles_partial_batches_and_lent_images():
    source = "programs/vulkan_liberties.c"
    program = build(source, build(source, "-DLIBRARY", *SHARED))
    audit(program, "repaired").assert_clean()
    assert audit(program, "faulty").brief() == [("leak", 2, "VkPipeline", line_of(source, "pipelines")),
                                                ("leak", 1, "VkSampler", line_of(source, "sampler"))]
    failure = f"--fail-at=vkCreateComputePipelines@vulkan_liberties.c:{line_of(source, 'pipelines')}"
    failed = audit(program, "repaired", options=[failure])
    failed.assert_clean()
    assert "VkPipeline" not in failed.totals
