"""Programs with many stacks or many modules, on a loader that costs next to nothing."""
import os
import subprocess
import time
from dataclasses import dataclass

from support.harness import SHARED, build

MANY_MODULES = "programs/opens_many_modules.c"
BUILD_ID = bytes(range(0xa0, 0xb4))


def tiny_loader():
    return build("drivers/tiny_opencl.c", *SHARED)


def many_stacks_program():
    return build("programs/loses_one_at_each_failure.c", tiny_loader())


def many_modules_program():
    return build(MANY_MODULES, tiny_loader())


def write_modules(folder, count, has_build_id=True):
    """Copies of one module, each with a build-id or a time of its own."""
    # With two mappings for each module, 20,000 stay within the kernel's usual limit.
    flags = ["-Wl,-z,noseparate-code,-z,norelro", f"-Wl,--build-id={'0x' + BUILD_ID.hex() if has_build_id else 'none'}"]
    code = build(MANY_MODULES, "-DMODULE", *SHARED, *flags, tiny_loader()).read_bytes()
    for number in range(count):
        (folder / f"{number}.so").write_bytes(code.replace(BUILD_ID, number.to_bytes(len(BUILD_ID), "big")))


@dataclass
class Cost:
    status: int
    seconds: float
    peak_mb: float


def cost_of(*command, **how):
    """The peak is that of the largest process, among the command and those that it waited for."""
    began = time.monotonic()
    # A process that Python starts has Python's own peak to begin with, so a small one starts the command.
    done = subprocess.run([os.fspath(build("programs/prints_peak_memory.c")), *map(str, command)],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **how)
    return Cost(done.returncode, time.monotonic() - began, int(done.stdout.split()[-1]) / 1024)
