"""Builds test programs, and runs them under refaudit."""
import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from unittest import SkipTest


ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
BUILD = ROOT / os.environ.get("REFAUDIT_BUILD", "build")
# It may also name an installation, such as the unpacked portable archive.
IS_INSTALLED = (BUILD / "bin/refaudit").exists()
REFAUDIT = BUILD / ("bin/refaudit" if IS_INSTALLED else "refaudit")
RECORDER = BUILD / ("lib/librefaudit.so" if IS_INSTALLED else "librefaudit.so")
TOOLCHAINS = Path(os.environ.get("REFAUDIT_TOOLCHAINS", ROOT / ".toolchains"))
SYSTEM_PYTHON = "/usr/bin/python3"
OPENCL, LEVEL_ZERO, VULKAN = "-lOpenCL", "-lze_loader", "-lvulkan"
LAVAPIPE = ":".join(map(str, Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")))
DPCPP_RELEASES = {"2025.1": "dpcpp-2025.1", "2025.2": "dpcpp-2025.2", "2025.3": "dpcpp"}
INTEL_ICD = Path("/etc/OpenCL/vendors/intel.icd")
SHARED = ("-shared", "-fPIC")
QUICK_BUILD = {"CFLAGS": "-O0", "RECORDER_LTO": "", "MAKEFLAGS": None}


def missing(reason):
    """Skips, except in CI, where a missing dependency is a failure."""
    raise (AssertionError if os.environ.get("CI") else SkipTest)(reason)


def need(program):
    return shutil.which(program) or missing(f"{program} is not installed")


def toolchain(name):
    if not (TOOLCHAINS / name / "conda-meta").is_dir():
        missing(f"needs micromamba, for scripts/install-toolchains.sh {name}")
    return TOOLCHAINS / name


def run(*command, env=None, check=False, timeout=300, **options):
    variables = {k: str(v) for k, v in {**os.environ, **(env or {})}.items() if v is not None}
    done = subprocess.run([str(word) for word in command], env=variables, timeout=timeout,
                          capture_output=True, text=True, errors="replace", **options)
    assert not check or done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done


def make(*words, folder=BUILD):
    run("make", "-s", "-C", ROOT, f"BUILD={folder}", *words, env={"MAKEFLAGS": None}, check=True)


def build(source, *flags, name=None, compiler=None):
    """Compiles a file under tests/ once for each set of flags, and returns the result."""
    source = TESTS / source
    compiler = compiler or ("g++" if source.suffix == ".cpp" else "gcc")
    inputs = [source, *sorted(TESTS.glob("*/*.h")), *sorted(ROOT.glob("include/*"))]
    stamp = repr([compiler, flags, name, [(path, path.stat().st_mtime_ns) for path in inputs]])
    folder = BUILD / "tests" / hashlib.sha1(stamp.encode()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    output = folder / (name or source.stem + (".so" if "-shared" in flags else ""))
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            run(compiler, "-g", "-D_GNU_SOURCE", "-pthread", f"-I{TESTS}/include",
                f"-I{ROOT}/include", source, "-o", output, *flags, check=True)
    return output


def intel_env():
    """Intel's own GPU driver, for both APIs, with a simulated device that computes nothing."""
    if not INTEL_ICD.exists():
        missing("intel-opencl-icd is not installed")
    return {"NEOReadDebugKeys": 1, "SetCommandStreamReceiver": 1, "ProductFamilyOverride": "tgllp",
            "AUBDumpCaptureFileName": "/dev/null", "OCL_ICD_VENDORS": INTEL_ICD}


def level_zero_env(loader="debian", driver="stand-in", **more):
    env = intel_env() if driver == "intel" else {"ZE_ENABLE_ALT_DRIVERS": build("drivers/level_zero.c", "-O2", *SHARED)}
    if loader == "current":
        env["LD_LIBRARY_PATH"] = toolchain("level-zero") / "lib"
    return env | more


def line_of(source, mark="fault"):
    """The number of the line that ends in `<- mark`."""
    lines = (TESTS / source).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if re.search(rf"<- {mark}( \*/)?$", line)]
    return number


class Audit:
    """One run of refaudit: its status and output, and its JSON report."""

    def __init__(self, done, report):
        self.status, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr
        self.report = report
        self.verdict = report["verdict"]
        self.processes = report["processes"]
        self.findings = [f for f in report["findings"]
                         if f["severity"] != "note" and not f["suppressed"]]
        self.errors = [f for f in self.findings if f["severity"] == "error"]
        self.totals = {total["type"]: total for total in report["totals"]}

    def brief(self):
        return [(f["kind"], f["count"], f["type"], f["site"]["line"]) for f in self.findings]

    def assert_clean(self):
        assert (self.verdict, self.status) == ("clean", 0), self.stderr


def refaudit_json(command, options, operands, **how):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.json"
        done = run(REFAUDIT, command, "--format=json", "--output", path, "--format=text", *options,
                   "--", *operands, **how)
        assert path.exists(), done.stderr
        return Audit(done, json.loads(path.read_text()))


def audit(*command, options=(), **how):
    """Every audited test also checks each remembered stack against a fresh unwind."""
    return refaudit_json("run", ["--verify-stacks", *options], command, **how)


def report(*operands, options=(), **how):
    return refaudit_json("report", options, operands, **how)


def recording(folder, recorder=RECORDER):
    """The variables under which a program writes its ledger to the folder, and starts no reporter."""
    return {"LD_PRELOAD": str(recorder), "REFAUDIT_RUN": f"test:ledger-dir={folder}"}


def assignments(variables, *before_each):
    return [word for name, value in variables.items() for word in (*before_each, f"{name}={value}")]


def preloaded(*command, options=None, env=None, **how):
    return run(*command, env={"LD_PRELOAD": RECORDER, "REFAUDIT_OPTIONS": options, **(env or {})},
               **how)
