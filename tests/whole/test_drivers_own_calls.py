"""What a driver does in a lower API is its own affair, and what the program does there is not."""
import pytest

from support.harness import OPENCL, SHARED, audit, build, line_of

PROGRAM = "programs/above_hsa.c"
DRIVERS = {way: (way, ()) for way in ("direct", "constructor", "thread", "lookup", "helper", "plugin")}
DRIVERS |= {"pointer": ("direct", ("-DTAKES_ADDRESSES",)), "no-plt": ("direct", ("-fno-plt",))}


def audit_on(driver, what, optimisation="-O2"):
    way, flags = DRIVERS[driver]
    hsa = build("drivers/hsa.c", *SHARED, name="libhsa-runtime64.so")
    helper, plugin = (build("drivers/hsa_helper.c", optimisation, *SHARED, "-Wl,-Bsymbolic", hsa, name=name)
                      for name in ("libhelper.so", "libplugin.so"))
    icd = build("drivers/opencl_on_hsa.c", optimisation, *flags, *SHARED, helper, hsa)
    return audit(build(PROGRAM, "-O2", OPENCL, helper, hsa), what,
                 env={"OCL_ICD_VENDORS": icd, "WAY": way, "HSA_LIBRARY": hsa, "PLUGIN": plugin})


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_drivers_handles_are_not_the_programs(driver, optimisation):
    result = audit_on(driver, "nothing", optimisation)
    result.assert_clean()
    assert set(result.totals) == {"cl_context"}


@pytest.mark.parametrize("driver", DRIVERS)
def test_listing_platforms_checks_nothing(driver):
    result = audit_on(driver, "lists")
    assert (result.verdict, result.status, result.processes) == ("nothing-seen", 0, []), result.stderr


def test_leaked_context_is_reported_once():
    assert audit_on("direct", "leaks-context").brief() == [("leak", 1, "cl_context", line_of(PROGRAM, "context"))]


@pytest.mark.parametrize("driver", ["direct", "pointer", "helper"])
def test_leak_in_a_drivers_callback(driver):
    assert audit_on(driver, "makes").brief() == [("leak", 1, "hsa_signal", line_of(PROGRAM, "callback"))]


@pytest.mark.parametrize("driver", ["direct", "lookup", "helper"])
def test_callback_that_ends_in_a_create(driver):
    assert audit_on(driver, "makes-last").totals["hsa_signal"]["created"] == 1


@pytest.mark.parametrize("driver", ["direct", "pointer", "no-plt", "helper"])
def test_callback_that_ends_in_a_destroy(driver):
    result = audit_on(driver, "destroys-last")
    result.assert_clean()
    assert (result.totals["hsa_signal"]["created"], result.totals["hsa_signal"]["live"]) == (1, 0)


def test_helper_that_the_program_uses_too():
    assert audit_on("helper", "asks-helper").totals["hsa_signal"]["created"] == 1


def test_programs_own_misuse():
    assert audit_on("direct", "destroys-twice").brief() == [
        ("over-release", 1, "hsa_signal", line_of(PROGRAM, "twice"))]


def test_library_that_only_has_a_marker_is_no_driver():
    """As one that links OpenCL's loader statically has."""
    hsa = build("drivers/hsa.c", *SHARED, name="libhsa-runtime64.so")
    helper = build("drivers/hsa_helper.c", *SHARED, "-Dhelper_call=clGetExtensionFunctionAddress", hsa)
    program = build(PROGRAM, OPENCL, helper, hsa)
    result = audit(program, "only-helper")
    assert result.totals["hsa_signal"]["created"] == 1
