"""The faults of programs/vulkan_faults.c, for lavapipe and for a real GPU."""
from .harness import audit, line_of

SOURCE = "programs/vulkan_faults.c"
LOST = [("leak", 25, "VkDeviceMemory", "memory"), ("leak", 1, "VkFence", "fence")]
# Each fault's findings, as kind, count, type and the mark of the line.
FAULTS = {
    "memory": LOST,
    "two_devices": LOST,
    "named": [("leak", 1, "VkFence", "named")],
    "command_pool": [("leak", 1, "VkCommandPool", "command_pool")],
    "descriptor_sets": [("hoard", 3000, "VkDescriptorSet", "descriptor_sets")],
    "hoard": [("hoard", 3000, "VkFence", "fences")],
    "twice": [("over-release", 1, "VkFence", "twice")],
    "stale": [("use-after-release", 1, "VkEvent", "stale")],
    "early": [("early-release", 1, "VkDevice", "early")],
    "killed": [("live", 3000, "VkFence", "fences")],
}


def check_pair(program, fault, expected=None, **how):
    """Returns the faulty run. If that crashed, what else it held then is left out."""
    expected = [(*finding, line_of(SOURCE, mark)) for *finding, mark in expected or FAULTS[fault]]
    twin = audit(program, fault, "repaired", **how)
    twin.assert_clean()
    assert twin.report["notes"] == [], twin.stderr
    result = audit(program, fault, "faulty", **how)
    assert [found for found in result.brief() if found[0] != "live" or found in expected] == expected, result.stderr
    return result
