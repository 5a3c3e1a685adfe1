"""Programs that nobody here wrote: same results as without refaudit, and no false finding."""
import re

import pytest

from support.harness import SYSTEM_PYTHON, TESTS, audit, need, run

BLUR = "format=rgba,hwupload,avgblur_opencl,hwdownload,format=rgba"
PROGRAMS = {
    "clinfo": ["clinfo"],
    "clpeak": ["clpeak", "--kernel-latency"],
    "clblast-axpy": ["clblast_test_xaxpy", "-q"],
    "clblast-dot": ["clblast_test_xdot", "-q"],
    "clfft": ["clFFT-client", "-x", "64", "-p", "2"],
    "ffmpeg": ["ffmpeg", "-v", "error", "-init_hw_device", "opencl=o:0.0", "-filter_hw_device", "o",
               "-f", "lavfi", "-i", "testsrc=d=0.2", "-vf", BLUR, "-f", "framemd5", "-"],
    "pyopencl": [SYSTEM_PYTHON, TESTS / "programs/pyopencl_arrays.py"],
}
# These print timings, or the machine's free memory and clock speed.
VARYING = {"clinfo", "clpeak", "clfft"}


def results(name, output):
    if name in VARYING:
        return re.sub(r"\s*[\d.,]+(e[+-]?\d+)?(\s*\([\d.]+\w+\))?", "N", output)
    return output


@pytest.mark.parametrize("name", PROGRAMS)
def test_real_program_is_unharmed_and_not_accused(name, tmp_path):
    need(PROGRAMS[name][0])
    native = run(*PROGRAMS[name], cwd=tmp_path)
    result = audit(*PROGRAMS[name], cwd=tmp_path, options=["--no-stock-suppressions"])
    assert result.status == native.returncode == 0, result.stderr
    assert results(name, result.stdout) == results(name, native.stdout)
    assert result.verdict == "clean", result.stderr
    assert sum(total["created"] for total in result.totals.values()) > 2
