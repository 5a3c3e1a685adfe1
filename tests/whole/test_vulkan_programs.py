"""Vulkan programs that nobody here wrote, and random ones that the validation layer judges too."""
import os
import re
import subprocess
from collections import Counter

import pytest

from support.harness import VULKAN, audit, build, need, run

# By default the layer stops after ten messages of a kind.
VALIDATION = {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation", "VK_LAYER_DUPLICATE_MESSAGE_LIMIT": 0}
SEEDS = range(int(os.environ.get("REFAUDIT_VULKAN_SEEDS", 10)))
PROGRAMS = {
    "vulkaninfo": ["vulkaninfo"],
    "vkcube": ["vkcube", "--c", "10"],
    "ffmpeg": ["ffmpeg", "-v", "error", "-init_hw_device", "vulkan=v", "-filter_hw_device", "v", "-f", "lavfi",
               "-i", "testsrc=d=0.2", "-vf", "format=rgba,hwupload,hwdownload,format=rgba", "-f", "framemd5", "-"],
}


@pytest.fixture(scope="module")
def display():
    """Xvfb chooses a free display, and prints its number when it is ready."""
    with subprocess.Popen([need("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset"], text=True,
                          stdout=subprocess.PIPE) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@pytest.mark.parametrize("layers", [{}, VALIDATION], ids=["alone", "validated"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_real_program_is_unharmed_and_not_accused(name, layers, display, tmp_path):
    need(PROGRAMS[name][0])
    env = {"DISPLAY": display, "WAYLAND_DISPLAY": None, "XDG_RUNTIME_DIR": tmp_path, **layers}
    native = run(*PROGRAMS[name], env=env)
    result = audit(*PROGRAMS[name], env=env, options=["--no-stock-suppressions"])
    assert result.status == native.returncode == 0, result.stderr
    assert result.stdout == native.stdout
    assert result.stderr.startswith(native.stderr)
    assert result.verdict == "clean" and not result.report["findings"], result.stderr
    assert result.totals["VkDevice"]["created"] > 0


def test_polling_is_not_work():
    """wgpu's thread asks for a semaphore's value as often as time allows, and growth is measured against calls."""
    program = build("programs/polls_vulkan.c", VULKAN)
    once, often = (audit(program, times).processes[0]["calls"] for times in (1, 100))
    assert once == often > 0


def random_program():
    return build("programs/random_vulkan_objects.c", VULKAN)


def listed_by_layer(output):
    """Counts the objects by type. The layer must have no other complaint."""
    messages = [line for line in output.splitlines() if "Validation Error" in line]
    types = [re.search(r"VUID-vkDestroyDevice-device.*, (Vk\w+) 0x\w+\[\] has not been destroyed", line)
             for line in messages]
    assert all(types), messages[types.index(None)]
    return Counter(match[1] for match in types)


def listed_by_refaudit(result):
    counts = Counter()
    for finding in result.findings:
        assert finding["kind"] == "leak", result.stderr
        counts[finding["type"]] += finding["count"]
        for pin in finding["pins"]:
            # These two are named as the parents that were destroyed too early.
            if pin["type"] not in ("VkDevice", "VkInstance"):
                counts[pin["type"]] += pin["count"]
    return counts


@pytest.mark.parametrize("seed", SEEDS)
def test_forgotten_objects_are_those_that_the_validation_layer_lists(seed):
    """The layer replaces the driver's handles with numbers that it never reuses, so both ways are tried."""
    beside_layer = audit(random_program(), seed, env=VALIDATION)
    expected = listed_by_layer(beside_layer.stdout)
    assert expected
    assert listed_by_refaudit(beside_layer) == expected
    assert listed_by_refaudit(audit(random_program(), seed)) == expected


def test_random_program_that_forgets_nothing_is_clean_for_both():
    result = audit(random_program(), 0, "tidy", env=VALIDATION)
    result.assert_clean()
    assert not listed_by_layer(result.stdout)
    assert sum(total["created"] > 0 for total in result.totals.values()) == 24
