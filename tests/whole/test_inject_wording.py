"""The text of `inject` counts what it lists, and tells callers apart."""
import re

import pytest

from support.error_paths import inject
from support.harness import OPENCL, build

SOURCE = "programs/fails_through_a_helper.c"


def test_summary_counts_error_paths():
    result = inject(build(SOURCE, "-DREPAIRED=0", OPENCL), options=["--only=clCreateBuffer"])
    assert len(result.findings) == 6 and len(re.findall("^leak: if", result.stderr, re.M)) == 2
    assert "refaudit: 2 leaks in 4 failures tried;" in result.stderr
    inject(build(SOURCE, "-DREPAIRED=1", OPENCL), options=["--only=clCreateBuffer"]).assert_clean()


@pytest.mark.parametrize("symbols", ["-g", "-s"])
def test_callers_of_one_helper_are_told_apart(symbols):
    text = inject(build(SOURCE, "-DREPAIRED=0", symbols, OPENCL), options=["--only=clCreateBuffer"]).stderr
    failures = re.findall("^leak: if (.*) fails,", text, re.M) + re.findall("the same if these fail: (.*)", text)
    assert len(set(failures)) == len(failures) == 4, text
