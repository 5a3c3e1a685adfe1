"""Puts the libraries that an installation needs, other than glibc's, into its lib/refaudit, with their notices.

They stay shared libraries, so that a user can replace those that are under the LGPL.

usage: bundle_libraries.py INSTALLATION CONDA_PREFIX BORROWED_DIR
"""
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List

GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "ld-linux-x86-64.so.2"}
# The recorder opens these itself.
OPENED = ["libunwind-x86_64.so.8"]
# Parts that come from the building system, and the Debian packages that have their notices.
BORROWED = {"libiberty.so": "libiberty-dev", "uthash, inside bin/refaudit": "uthash-dev",
            "Chart.js, inside bin/refaudit": "libjs-chart.js"}
INTRODUCTION = """\
refaudit is under the MIT licence. This archive also has the parts below, as conda-forge or Debian built
them. The folder of each name has its licence. The libraries are in lib/refaudit, where you may replace them.
elfutils' libraries are used under the LGPL, version 3 or later; their source is at https://sourceware.org/elfutils/.
libiberty's source is part of GCC, at https://gcc.gnu.org/.

"""


def output_of(*command: Any) -> str:
    return subprocess.check_output([str(word) for word in command], universal_newlines=True)


def point_at_bundle(patchelf: Path, file: Path, folder: str) -> List[str]:
    """Returns the libraries that the file needs. Unlike RUNPATH, RPATH wins over the program's LD_LIBRARY_PATH."""
    output_of(patchelf, "--force-rpath", "--set-rpath", folder, file)
    return output_of(patchelf, "--print-needed", file).split()


def copy_libraries(root: Path, conda: Path, borrowed: Path) -> List[Path]:
    patchelf, bundle = conda / "bin/patchelf", root / "lib/refaudit"
    bundle.mkdir()
    output_of(patchelf, "--remove-rpath", root / "lib/librefaudit.so")
    wanted = OPENED + point_at_bundle(patchelf, root / "bin/refaudit", "$ORIGIN/../lib/refaudit")
    originals = []
    for name in wanted:
        if name not in GLIBC and not (bundle / name).exists():
            originals.append(borrowed / name if name in BORROWED else conda / "lib" / name)
            shutil.copy(originals[-1], bundle / name)
            wanted += point_at_bundle(patchelf, bundle / name, "$ORIGIN")
    return originals


def conda_notices(notices: Path, conda: Path, libraries: List[Path]) -> List[str]:
    lines = []
    for record in sorted(conda.glob("conda-meta/*.json")):
        package: Dict[str, Any] = json.loads(record.read_text())
        names = [library.name for library in libraries if f"lib/{library.name}" in package["files"]]
        if names:
            licences = Path(package["extracted_package_dir"], "info/licenses")
            if not licences.is_dir():
                sys.exit(f"the licence of {package['name']} has left micromamba's cache; remove {conda} and try again")
            shutil.copytree(licences, notices / package["name"])
            lines.append(f"{package['name']} {package['version']} ({package['license']}): {', '.join(names)}\n")
    return lines


def debian_notices(notices: Path) -> List[str]:
    shutil.copytree("/usr/share/common-licenses", notices / "common-licenses",
                    ignore=lambda _, names: [name for name in names if "GPL-" not in name])
    lines = []
    for part, package in BORROWED.items():
        (notices / package).mkdir()
        shutil.copy(f"/usr/share/doc/{package}/copyright", notices / package)
        lines.append(f"{package} {output_of('dpkg-query', '-W', '-f', '${Version}', package)}: {part}\n")
    return lines


def main() -> None:
    root, conda, borrowed = map(Path, sys.argv[1:])
    notices = root / "share/doc/refaudit/notices"
    lines = conda_notices(notices, conda, copy_libraries(root, conda, borrowed)) + debian_notices(notices)
    (notices / "README").write_text(INTRODUCTION + "".join(lines))


if __name__ == "__main__":
    main()
