"""What a test program needs in order to build and run, judged by the set-up header it includes."""
from .harness import LEVEL_ZERO, OPENCL, TESTS, build, level_zero_env


def program_and_env(source, *flags):
    text = (TESTS / source).read_text()
    if "level_zero_setup.h" in text:
        return build(source, *flags, "-Wl,--as-needed", LEVEL_ZERO), level_zero_env()
    return build(source, *flags, "-Wl,--as-needed", OPENCL), {}
