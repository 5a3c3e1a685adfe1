"""A libsycl that has Unified Runtime linked in cannot be checked, and the verdict says so."""
import pytest

from support.harness import OPENCL, SHARED, audit, build


def program_on(library):
    stand_in = build("drivers/sycl_with_its_runtime.c", *SHARED, OPENCL, name=library)
    return build("programs/loses_sycl_memory.c", stand_in, OPENCL)


@pytest.mark.parametrize("library", ["libsycl.so.9", "libsycl-preview.so.9"])
@pytest.mark.parametrize("options", [[], ["--allow-unchecked", "libother"]])
def test_library_without_its_api_is_incomplete(library, options):
    result = audit(program_on(library), options=options)
    assert (result.verdict, result.status) == ("incomplete", 125), result.stderr
    [problem] = result.report["problems"]
    assert problem.startswith(f"{library} ran, but made no Unified Runtime call")


@pytest.mark.parametrize("pattern", ["libsycl", "^libsycl.so.9$", "/*/libsycl.so"])
def test_allowed_library_is_a_note(pattern):
    result = audit(program_on("libsycl.so.9"), options=["--allow-unchecked", pattern, "--fail-on", "over-release"])
    assert (result.status, result.report["problems"]) == (0, []), result.stderr
    assert any(note.startswith("libsycl.so.9 ran, but") for note in result.report["notes"])


def test_library_that_is_only_loaded_changes_nothing():
    audit(program_on("libsycl.so.9"), "only-opencl").assert_clean()
