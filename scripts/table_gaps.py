#!/usr/bin/env python3
"""Lists the functions of a vendor's release that the API tables lack. The status is 1 if any may affect a handle.

Each PATH is a header, a shared library, or a folder that is searched for them.
"""
import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import Dict, Iterator, List, Set

from api_table import read_table

TABLES = Path(__file__).resolve().parents[1] / "interpose" / "api"
ACQUIRES = re.compile(r"(Create|Retain|Alloc(ate)?|Malloc|Load|Instantiate|Clone$|Import|Open|Register|Reserve|Map"
                      r"|Attach|Acquire)(?![a-z])|_(create|allocate|lock|attach|import|map|reserve|register|retain"
                      r"|acquire|deserialize)(_|$)|^hsa_executable_load")
ENDS = re.compile(r"(Destroy|Release|Free|Unload|Close|Unregister|Unmap|Detach)(?![a-z])"
                  r"|_(destroy|free|unlock|detach|unmap|deregister|release)(_|$)")
# Queries, settings, memory orders, and commands that pass a shared object between APIs.
ONLY_SOUNDS_SO = re.compile(r"(?<!Memory)(Get|Set|Find|Query)(?![a-z])|MemoryGet(Alloc|Address)|Callback$|_get_"
                            r"|^hsa_(signal|queue)_.*_(acquire|release)$|^clEnqueue(Acquire|Release)"
                            r"|ReImport|PopCurrent|^urPrint")
LOOKS_UP = re.compile(r"GetProcAddress|GetDriverEntryPoint|ProcAddrTable|FunctionAddress")


def prefix_of(name: str) -> str:
    """The small letters at its start: cu for cuInit, and hsa for hsa_init."""
    return re.split(r"[^a-z]", name)[0]


def declared_in(header: Path) -> Set[str]:
    """It is not compiled, so that it needs none of the headers or flags that it expects."""
    text = re.sub(r"/\*.*?\*/|//[^\n]*|^[ \t]*#(?:\\\n|[^\n])*", " ", header.read_text(errors="replace"),
                  flags=re.S | re.M)
    declarations = re.findall(r"(?<![^;{}])[^;{}]*;", text)
    matches = (re.search(r"[\w*)][\s*]+([a-z]+[A-Z_]\w*)\s*\((?!\s*\*)", each) for each in declarations
               if not re.search(r"\b(typedef|return)\b|=[^)]*\(", each))
    return {match.group(1) for match in matches if match}


def exported_by(library: Path) -> Set[str]:
    """Empty for a file that is only named like a library, such as a linker script."""
    listing = subprocess.run(["nm", "-D", "--defined-only", str(library)], capture_output=True, text=True).stdout
    return set(re.findall(r" [TWi] ([a-z]+[A-Z_]\w*)", listing))


def functions_under(path: Path) -> Iterator[Set[str]]:
    for file in {file.resolve() for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()}:
        if file.suffix == ".h":
            yield declared_in(file)
        elif re.search(r"\.so($|\.)", file.name):
            yield exported_by(file)


def may_affect_handles(name: str) -> bool:
    return bool(LOOKS_UP.search(name) or (not ONLY_SOUNDS_SO.search(name) and
                                          (ACQUIRES.search(name) or ENDS.search(name))))


def find_gaps(names: Set[str], shows_all: bool) -> Dict[str, List[str]]:
    """Maps each heading of the output to its names."""
    apis = [read_table(path) for path in sorted(TABLES.rglob("*.api"))]
    rows = {name for api in apis for name in [*api.functions, *api.exempt]}
    plain = {name for api in apis for name in api.plain}
    prefixes = {prefix_of(api.marker) for api in apis}
    gaps: Dict[str, List[str]] = {}
    for name in sorted(names - rows):
        if prefix_of(name) not in prefixes:
            heading = "no table has this prefix" if shows_all and may_affect_handles(name) else ""
        elif may_affect_handles(name):
            heading = "may affect a handle, but is listed as plain" if name in plain else "may affect a handle"
        else:
            heading = "unknown, but named as if harmless" if shows_all and name not in plain else ""
        gaps.setdefault(heading, []).append(name)
    gaps.pop("", None)
    return gaps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="+")
    parser.add_argument("--all", action="store_true", help="also list names that sound harmless, and other prefixes")
    options = parser.parse_args()
    names: Set[str] = set()
    for path in options.paths:
        found = {name for functions in functions_under(path) for name in functions}
        if not found:
            parser.error(f"{path} has no header or library with functions" if path.exists() else f"{path} is missing")
        names |= found
    gaps = find_gaps(names, options.all)
    for heading, lacking in sorted(gaps.items()):
        print(f"{heading}:", *lacking, sep="\n    ")
    serious = sum(len(lacking) for heading, lacking in gaps.items() if heading.startswith("may affect"))
    print(f"{len(names)} functions read; {serious} need a row or an `exempt` line")
    sys.exit(serious > 0)


if __name__ == "__main__":
    main()
