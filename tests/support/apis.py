"""What a test program needs in order to build and run, judged by the set-up header it includes."""
from .harness import LEVEL_ZERO, OPENCL, SHARED, TESTS, build, intel_env, level_zero_env


def program_and_env(source, *flags, driver=None):
    text = (TESTS / source).read_text()
    if "level_zero_setup.h" in text:
        return build(source, *flags, "-Wl,--as-needed", LEVEL_ZERO), level_zero_env(driver=driver)
    if "amd_setup.h" in text:
        hsa = build("drivers/hsa.c", *SHARED, name="libhsa-runtime64.so")
        hip = build("drivers/hip.c", *SHARED, hsa, name="libamdhip64.so")
        return build(source, *flags, "-Wl,--as-needed", hip, hsa), {"HSA_LIBRARY": hsa}
    return build(source, *flags, "-Wl,--as-needed", OPENCL), intel_env() if driver == "intel" else {}
