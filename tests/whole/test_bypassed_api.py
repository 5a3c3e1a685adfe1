"""A libsycl that has Unified Runtime linked in is checked by the handles beneath it, and the rest is said."""
import pytest

from support.error_paths import inject
from support.harness import OPENCL, SHARED, audit, build, line_of, toolchain
from support.hidden_runtime import hide_unified_runtime
from whole.test_runtimes import dpcpp_env, level_zero_adapter_env

STAND_IN, OBJECTS = "programs/loses_sycl_memory.c", "sycl/lost_objects.cpp"
UNPOOLED = {"UR_L0_DISABLE_USM_ALLOCATOR": 1}


def program_on(library):
    stand_in = build("drivers/sycl_with_its_runtime.c", *SHARED, OPENCL, name=library)
    return build(STAND_IN, stand_in, OPENCL)


def has_note(result, words):
    return any(words in note for note in result.report["notes"])


@pytest.mark.parametrize("library", ["libsycl.so.9", "libsycl-preview.so.9"])
def test_memory_that_the_library_lists_is_still_a_leak(library):
    result = audit(program_on(library), "loses")
    assert result.status == 23 and ("leak", 1, "cl_svm", line_of(STAND_IN)) in result.brief(), result.stderr
    twin = audit(program_on(library), "frees")
    twin.assert_clean()
    assert has_note(twin, f"{library} ran, but made no Unified Runtime call") and has_note(twin, "native CPU")


@pytest.mark.parametrize("library", ["libsycl.so.9", "libsycl-preview.so.9"])
@pytest.mark.parametrize("options", [[], ["--allow-unchecked", "libother"]])
def test_library_that_makes_no_handle_is_incomplete(library, options):
    result = audit(program_on(library), "elsewhere", options=options)
    assert (result.verdict, result.status) == ("incomplete", 125), result.stderr
    [problem] = result.report["problems"]
    assert problem.startswith(f"{library} ran, but made no Unified Runtime call")


def test_inject_says_what_was_not_checked_too():
    result = inject(program_on("libsycl.so.9"), "elsewhere")
    assert result.status != 0 and "were not checked" in result.stderr, result.stderr


@pytest.mark.parametrize("pattern", ["libsycl", "^libsycl.so.9$", "/*/libsycl.so"])
def test_allowed_library_is_a_note(pattern):
    result = audit(program_on("libsycl.so.9"), "elsewhere", options=["--allow-unchecked", pattern])
    assert (result.status, result.report["problems"]) == (0, []), result.stderr
    assert any(note.startswith("libsycl.so.9 ran, but") and "were not checked" in note
               for note in result.report["notes"])


def test_library_that_is_only_loaded_changes_nothing():
    result = audit(program_on("libsycl.so.9"), "only-opencl")
    result.assert_clean()
    assert not has_note(result, "libsycl")


@pytest.fixture(scope="module")
def audit_hidden(tmp_path_factory):
    """Runs DPC++'s real runtime and adapters, with the calls to Unified Runtime out of refaudit's sight."""
    prefix, folder = toolchain("dpcpp"), tmp_path_factory.mktemp("hidden")
    hide_unified_runtime(prefix, folder)
    program = build(OBJECTS, "-fsycl", "-O0", "-w", f"-L{prefix}/lib", "-lOpenCL", "-lsycl",
                    compiler=prefix / "bin/icpx")

    def run_it(adapter, fault, is_linked_in=True, options=(), **more):
        env = {"opencl": dpcpp_env, "level_zero": level_zero_adapter_env}[adapter](prefix) | more
        env["LD_LIBRARY_PATH"] = f"{folder}:{env['LD_LIBRARY_PATH']}"
        if is_linked_in:
            env["UR_ADAPTERS_FORCE_LOAD"] = folder / f"libsycl.so.8.{adapter}"
        result = audit(program, fault, env=env, options=options)
        assert not any(name.startswith("ur_") for name in result.totals)
        return result
    return run_it


def assert_one_leak(result, type_name, mark, advice):
    assert (result.status, result.brief()) == (23, [("leak", 1, type_name, line_of(OBJECTS, mark))]), result.stderr
    assert advice in result.findings[0]["help"]


@pytest.mark.parametrize("is_linked_in", [True, False])
def test_correct_program_on_opencl_is_clean(audit_hidden, is_linked_in):
    result = audit_hidden("opencl", "none", is_linked_in)
    result.assert_clean()
    assert has_note(result, "in-order queue's last event")


@pytest.mark.parametrize("fault, type_name, advice", [
    ("small-memory", "cl_svm", "sycl::free"), ("event", "cl_event", "sycl::event"),
    ("ordered-event", "cl_event", "sycl::event"), ("queue", "cl_command_queue", "sycl::queue"),
    ("buffer", "cl_mem", "sycl::buffer"), ("native", "cl_command_queue", "sycl::get_native")])
def test_lost_object_on_opencl(audit_hidden, fault, type_name, advice):
    assert_one_leak(audit_hidden("opencl", fault), type_name, fault, advice)


def test_stock_rules_for_an_adapter_of_its_own_hide_no_leak(audit_hidden):
    assert_one_leak(audit_hidden("opencl", "event", is_linked_in=False), "cl_event", "event", "sycl::event")


def test_correct_program_on_level_zero_is_clean_without_pools(audit_hidden):
    audit_hidden("level_zero", "none", **UNPOOLED).assert_clean()


@pytest.mark.parametrize("fault, env, type_name, mark, advice", [
    ("memory", {}, "ze_memory", "memory", "sycl::free"),
    ("small-memory", UNPOOLED, "ze_memory", "small-memory", "sycl::free"),
    ("queue", {}, "ze_command_queue", "first-use", "sycl::queue"),
    # The adapter reuses its events, so only the queue that a lost one keeps can show it.
    ("event", {}, "ze_command_queue", "first-command", "one of its events")])
def test_lost_object_on_level_zero(audit_hidden, fault, env, type_name, mark, advice):
    assert_one_leak(audit_hidden("level_zero", fault, **env), type_name, mark, advice)


def test_memory_lost_in_a_pool_is_never_called_clean(audit_hidden):
    result = audit_hidden("level_zero", "small-memory")
    assert (result.verdict, result.status) == ("incomplete", 125), result.stderr
    assert "Set UR_L0_DISABLE_USM_ALLOCATOR=1" in result.report["problems"][0]
    allowed = audit_hidden("level_zero", "small-memory", options=["--allow-unchecked", "libsycl"])
    assert allowed.status == 0 and has_note(allowed, "from pools")
