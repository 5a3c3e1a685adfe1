"""The recorder matches the tables' `driver` patterns by itself, since fnmatch is unsafe at exit."""
import pytest

from api_table import TableError, read_table
from support.harness import OPENCL, RECORDER, SHARED, audit, build, run


def test_recorder_does_not_use_fnmatch():
    assert "fnmatch" not in run("nm", "-D", RECORDER, check=True).stdout


@pytest.mark.parametrize("pattern", ["*", "*cuda", "lib*.so", "lib?", "lib[ab]*", "lib**", "lib\\*"])
def test_pattern_that_the_recorder_cannot_match_is_refused(pattern, tmp_path):
    (tmp_path / "bad.api").write_text(f"api bad\ndriver libwhole.so.1 libprefix-* {pattern}\n")
    with pytest.raises(TableError, match="bad.api:2: driver pattern"):
        read_table(tmp_path / "bad.api")


@pytest.mark.parametrize("library, state", [("libnvidia-part.so", "lost"), ("libcudart", "lost"),
                                            ("libnvidia", "held"), ("my-libnvidia-part.so", "held")])
def test_search_leaves_out_the_modules_that_match(library, state):
    keeper = build("drivers/sycl_with_its_runtime.c", *SHARED, OPENCL, name=library)
    result = audit(build("programs/loses_sycl_memory.c", keeper, OPENCL), "loses")
    assert [f["holder"]["state"] for f in result.report["findings"] if f["type"] == "cl_svm"] == [state]
