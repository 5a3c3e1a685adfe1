#!/usr/bin/env python3
"""Fails when a folder uses one above it, when files form a circle, or when a folder is crowded.

usage: check_layers.py BUILD_DIR. Uses are taken from includes, and from the built objects' symbols.
"""
import graphlib
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

# Top first. Each folder, with its subfolders, may use only itself, those after it, and SHARED.
LAYERS = {
    "interpose": ["entry", "process", "scan", "calls", "handles", "stacks", "ledger", "linker", "api", "base"],
    "report": ["cli", "launch", "render", "words", "gate", "diagnose", "symbols", "read", "model", "base"],
}
SHARED = ["common", "include"]
MOST_MODULES = 13
SOURCE_SUFFIXES = {".c", ".h", ".S", ".inc"}

Uses = dict[Path, set[Path]]


def module_of(path: Path) -> Path:
    """A source file and its header are one module."""
    return path.with_suffix("")


def add_includes(uses: Uses, half: str, sources: list[Path]) -> None:
    for source in sources:
        for name in re.findall(r'^\s*#\s*include "(.+)"', source.read_text(), re.M):
            found = [path for path in (source.parent / name, Path(half, name), Path(name)) if path.exists()]
            uses[module_of(source)] |= {module_of(path.resolve().relative_to(Path.cwd())) for path in found[:1]}


def symbols(build: Path, source: Path, which: str) -> list[str]:
    return subprocess.run(["gcc-nm", "-jg", which, build / source.with_suffix(".o")], check=True,
                          capture_output=True, text=True).stdout.split()


def add_symbols(uses: Uses, build: Path, sources: list[Path]) -> None:
    # Entry code for other machines is not built.
    built = [s for s in sources if s.suffix == ".c" or s.suffix == ".S" and (build / s.with_suffix(".o")).exists()]
    owners = {name: module_of(source) for source in built for name in symbols(build, source, "--defined-only")}
    for source in built:
        uses[module_of(source)] |= {owners[name] for name in symbols(build, source, "-u") if name in owners}


def rank(module: Path, half: str) -> int:
    """Lower layers have greater ranks, and what lies outside the layers has none."""
    if module.parts[0] in SHARED:
        return len(LAYERS[half])
    return LAYERS[half].index(module.parts[1]) if module.parts[0] == half and module.parts[1] in LAYERS[half] else -1


def mistakes(half: str, build: Path) -> list[str]:
    sources = sorted(path for path in Path(half).rglob("*") if path.suffix in SOURCE_SUFFIXES)
    uses: Uses = {module_of(source): set() for source in sources}
    add_includes(uses, half, sources)
    add_symbols(uses, build, sources)
    found = [f"{module} is in no layer" for module in uses if rank(module, half) < 0]
    found += [f"{module} uses {other}, which is not below it" for module in uses for other in sorted(uses[module])
              if rank(other, half) < rank(module, half)]
    found += [f"{folder} holds {count} modules; split it" for folder, count in Counter(m.parent for m in uses).items()
              if count > MOST_MODULES]
    try:
        graphlib.TopologicalSorter({module: others - {module} for module, others in uses.items()}).prepare()
    except graphlib.CycleError as error:
        found.append("a circle: " + " uses ".join(str(module) for module in reversed(error.args[1])))
    return found


if __name__ == "__main__":
    sys.exit("\n".join(mistake for half in LAYERS for mistake in mistakes(half, Path(sys.argv[1]))) or None)
