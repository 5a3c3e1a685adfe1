#!/usr/bin/env python3
"""Writes Vulkan's table from Khronos's registry.

usage: vulkan_table.py vk.xml > interpose/api/vulkan.api
"""
import re
import sys
import textwrap
from typing import Dict, Iterator, List, NamedTuple, Set
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

HEAD = """\
api vulkan
marker vkGetInstanceProcAddr
# Drivers lack the marker, so they are known by what the loader looks up in them.
layer-entry vk_icdGetInstanceProcAddr
driver libVkLayer_* libnvidia-*
starts-with vkCreateInstance vkGetInstanceProcAddr
library libvulkan.so* libVkLayer_*
header */include/vulkan/* */vk_mem_alloc.h
namespace vk::raii::*
# VK_INCOMPLETE
succeeds 5
runs-out -1 VK_ERROR_OUT_OF_HOST_MEMORY
runs-out -2 VK_ERROR_OUT_OF_DEVICE_MEMORY
runs-out -10 VK_ERROR_TOO_MANY_OBJECTS
scarce VkDeviceMemory a driver may allow only 4,096 allocations
help-hoard VkCommandBuffer free each with vkFreeCommandBuffers once it has run, or record it again
help-hoard VkDescriptorSet reset their pool once their work has finished, or use them again
caches VkCommandPool VkCommandBuffer
caches VkDescriptorPool VkDescriptorSet
polls vkGetFenceStatus vkGetEventStatus vkGetSemaphoreCounterValue vkGetSemaphoreCounterValueKHR
vkGetInstanceProcAddr|vkGetDeviceProcAddr(_, name) -> function
"""
TYPE_FLAGS = {"VkInstance": " costly children-first", "VkDevice": " costly children-first", "VkDeviceMemory": " sized",
              "VkCommandBuffer": " ends-with-parent", "VkDescriptorSet": " ends-with-parent"}
# The functions in interpose/calls/vulkan/ read what lies inside structures.
QUIRKS = {
    "vkAllocateMemory": "vulkan_memory", "vkGetSwapchainImagesKHR": "vulkan_swapchain_images",
    "vkAllocateCommandBuffers": "vulkan_command_buffers", "vkAllocateDescriptorSets": "vulkan_descriptor_sets",
    "vkFreeCommandBuffers": "vulkan_free_members", "vkFreeDescriptorSets": "vulkan_free_members",
    "vkDestroyCommandPool": "vulkan_empty_pool", "vkDestroyDescriptorPool": "vulkan_empty_pool",
    "vkResetDescriptorPool": "vulkan_empty_pool",
    "vkDestroyDevice": "ends_in_bulk", "vkDestroyInstance": "ends_in_bulk",
    "vkSetDebugUtilsObjectNameEXT": "vulkan_name", "vkDebugMarkerSetObjectNameEXT": "vulkan_name"}
EXEMPT = {
    "vkCreateDisplayModeKHR": "a mode lasts as long as its display",
    "vkCreatePipelineBinariesKHR vkDestroyPipelineBinaryKHR": "the handles come back inside a structure"}
# Beside the core, the loader exports only the functions of these extensions.
EXPORTED = re.compile(r"VK_KHR_(\w*surface|swapchain|display|display_swapchain|device_group|get_\w+2)$"
                      r"|VK_EXT_(headless|directfb)_surface")
ENDS = re.compile(r"vk(Destroy|Free[A-Z]|ReleasePerformanceConfiguration)")
MAKES = re.compile(r"vk(Create|Allocate|Register\w+Event|AcquirePerformanceConfiguration)")


class Parameter(NamedTuple):
    type: str
    name: str
    length: str
    is_pointer: bool
    is_output: bool


class Command(NamedTuple):
    original: str  # the name of which this may be an alias
    result: str
    parameters: List[Parameter]
    errors: List[str]


def is_for_vulkan(element: Element) -> bool:
    """The registry also describes Vulkan SC."""
    return "vulkan" in element.get("api", element.get("supported", "vulkan")).split(",")


def required_by(parts: List[Element]) -> Set[str]:
    return {command.attrib["name"] for part in parts if is_for_vulkan(part)
            for section in part.findall("require") if is_for_vulkan(section) for command in section.findall("command")}


def read_commands(registry: Element) -> Dict[str, Command]:
    aliases = {item.attrib["name"]: item.attrib["alias"] for item in registry.findall("*/*[@alias]")}
    commands = {}
    for item in filter(is_for_vulkan, registry.findall("commands/command[proto]")):
        parameters = []
        for parameter in filter(is_for_vulkan, item.findall("param")):
            text, name = "".join(parameter.itertext()), parameter.findtext("type", "")
            parameters.append(Parameter(aliases.get(name, name), parameter.findtext("name", ""),
                                        parameter.get("len", ""), "*" in text, "*" in text and "const" not in text))
        name = item.findtext("proto/name", "")
        errors = item.get("errorcodes", "").split(",")
        commands[name] = Command(name, item.findtext("proto/type", ""), parameters, errors)
    wanted = required_by(registry.findall("feature") + registry.findall("extensions/extension"))
    return {name: commands[aliases.get(name, name)] for name in sorted(wanted)}


def ended_type(command: Command, handles: Set[str]) -> str:
    named = [parameter.type for parameter in command.parameters if parameter.type in handles]
    return named[-1] if ENDS.match(command.original) and command.original not in " ".join(EXEMPT).split() else ""


def describe_output(command: Command, output: Parameter, dispatchable: Set[str]) -> str:
    if command.original in QUIRKS and output.length:
        return "pointer"
    # Each object of a batch is either made or set to null. A deferred batch writes its handles later.
    may_partly_fail = re.search("Pipelines|Shaders", command.original) and not is_deferrable(command)
    return ("new " + "shared " * (output.type not in dispatchable) + "even-on-failure " * bool(may_partly_fail)
            + output.type + "[]" * bool(output.length))


def is_deferrable(command: Command) -> bool:
    return bool(MAKES.match(command.original)) and any(p.name == "deferredOperation" for p in command.parameters)


def describe_arguments(command: Command, types: Dict[str, str], dispatchable: Set[str]) -> List[str]:
    ended, makes = ended_type(command, set(types)), MAKES.match(command.original)
    counts = {p.length for p in command.parameters if p.type in types and (makes or not p.is_output)}
    arguments = []
    for place, parameter in enumerate(command.parameters):
        array = "[]" * parameter.is_pointer
        if parameter.type not in types or (parameter.is_output and not makes):
            arguments.append("count" if parameter.name in counts else "pointer" if parameter.is_pointer else "_")
        elif parameter.is_output:
            arguments.append(describe_output(command, parameter, dispatchable))
        elif parameter.type == ended:
            arguments.append(f"release {parameter.type}{array}")
        else:
            # A child that outlives its device is reported once, as the device's early release.
            role = "" if place else "parent " if makes else "lenient " * bool(ended)
            arguments.append(role + parameter.type + array)
    return arguments


def needs_row(command: Command, arguments: List[str]) -> bool:
    if command.parameters[0].type == "VkCommandBuffer" or any(p.type == "float" for p in command.parameters):
        return False
    return (command.original in QUIRKS or arguments[0].startswith("release")
            or any("Vk" in argument for argument in arguments[1:]))


def wrapped(*words: str) -> str:
    return textwrap.fill(" ".join(words), 100, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)


def write_table(registry: Element) -> Iterator[str]:
    commands = read_commands(registry)
    declared = registry.findall("types/type[@category='handle'][name]")
    handles = {item.findtext("name", "") for item in declared}
    dispatchable = {item.findtext("name", "") for item in declared if item.findtext("type") == "VK_DEFINE_HANDLE"}
    types = {ended_type(command, handles): command.original for command in commands.values()}
    del types[""]
    version = re.findall(r"VK_HEADER_VERSION\s+(\d+)", "".join(registry.findall("types")[0].itertext()))[0]
    yield f"# Vulkan. scripts/vulkan_table.py wrote this from revision {version} of the registry; change that instead."
    yield from (f"type {name} {ender}{TYPE_FLAGS.get(name, '')}" for name, ender in sorted(types.items()))
    yield HEAD
    rows = []
    known = {"vkGetInstanceProcAddr", "vkGetDeviceProcAddr", *" ".join(EXEMPT).split()}
    for name, command in commands.items():
        arguments = describe_arguments(command, types, dispatchable)
        if name not in known and needs_row(command, arguments):
            quirk = "vulkan_deferrable" if is_deferrable(command) else QUIRKS.get(name)
            rows.append(name)
            yield wrapped(f"{name}({', '.join(arguments)})" + " -> void" * (command.result != "VkResult")
                          + (f" with {quirk}" if quirk else ""))
    yield from closing_lines(registry, commands, rows, sorted(set(commands) - set(rows) - known))


def closing_lines(registry: Element, commands: Dict[str, Command], rows: List[str], plain: List[str]) -> Iterator[str]:
    yield "fails -2 VK_ERROR_OUT_OF_DEVICE_MEMORY vkAllocateMemory"
    yield wrapped("fails -1 VK_ERROR_OUT_OF_HOST_MEMORY",
                  *(name for name in rows if (MAKES.match(name) or re.match("vk(QueueSubmit|MapMemory|Bind)", name))
                    and "VK_ERROR_OUT_OF_HOST_MEMORY" in commands[name].errors))
    exported = required_by(registry.findall("feature") + [
        item for item in registry.findall("extensions/extension") if EXPORTED.match(item.attrib["name"])])
    yield wrapped("unexported", *(name for name in rows if name not in exported))
    yield from (wrapped("exempt", names, "because", reason) for names, reason in EXEMPT.items())
    harmless = [name for name in plain if re.match("vk(Acquire|Import|Map|Unmap|Register|Unregister|Release)", name)]
    yield wrapped("exempt", *harmless, "because they lend, lock or fill an object, and make no handle")
    yield wrapped("plain", *(name for name in plain if name not in harmless))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("\n".join(write_table(ElementTree.parse(sys.argv[1]).getroot())))
