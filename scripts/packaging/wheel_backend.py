"""Packs an installation as a wheel. pip calls build_wheel for a source tree, as PEP 517 describes.

usage: wheel_backend.py INSTALLATION PLATFORM_TAG OUTPUT_DIR
"""
import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
[VERSION] = re.findall(r"^VERSION := (.+)", (ROOT / "Makefile").read_text(), re.M)
NAME = f"refaudit-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: refaudit
Version: {VERSION}
Summary: A leak checker for GPU handles
License: MIT
Requires-Python: >=3.6
"""


def place_in_wheel(path: Path) -> str:
    """pip puts `scripts` in the environment's bin and `data` in its root, so the two find each other as usual."""
    return f"{NAME}.data/scripts/{path.name}" if path.parts[0] == "bin" else f"{NAME}.data/data/{path}"


def pack(installation: Path, platform_tag: str, folder: Path) -> str:
    tag = f"py3-none-{platform_tag}"
    files = {place_in_wheel(path.relative_to(installation)): path.read_bytes()
             for path in sorted(installation.rglob("*")) if path.is_file()}
    files["pytest_refaudit.py"] = (installation / "share/refaudit/pytest_refaudit.py").read_bytes()
    files[f"{NAME}.dist-info/METADATA"] = METADATA.encode()
    files[f"{NAME}.dist-info/WHEEL"] = \
        f"Wheel-Version: 1.0\nGenerator: refaudit\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    record = "".join(f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip('=')},"
                     f"{len(content)}\n" for name, content in files.items())
    files[f"{NAME}.dist-info/RECORD"] = f"{record}{NAME}.dist-info/RECORD,,\n".encode()
    with zipfile.ZipFile(folder / f"{NAME}-{tag}.whl", "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if ".data/scripts/" in name else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return f"{NAME}-{tag}.whl"


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    """Builds with this machine's compiler and libraries, so the wheel is for this machine alone."""
    with tempfile.TemporaryDirectory() as work:
        subprocess.check_call(["make", f"-j{len(os.sched_getaffinity(0))}", f"BUILD={work}/build", "PREFIX=",
                               f"DESTDIR={work}/stage", f"PYTHON={sys.executable}", "install"])
        return pack(Path(work, "stage"), f"linux_{platform.machine()}", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    subprocess.check_call(["git", "archive", f"--prefix={NAME}/", f"--add-virtual-file={NAME}/PKG-INFO:{METADATA}",
                           "-o", f"{sdist_directory}/{NAME}.tar.gz", "HEAD"])
    return f"{NAME}.tar.gz"


if __name__ == "__main__":
    print("wrote", Path(sys.argv[3], pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))))
