#!/usr/bin/env python3
"""Prints the fingerprint that an `abi` line of an API table needs for a library.

usage: abi.py LIBRARY PREFIX
"""
import subprocess
import sys


def name_hash(name: str) -> int:
    value = 5381
    for byte in name.encode():
        value = (value * 33 + byte) % 2**32
    value = value * 0x9e3779b97f4a7c15 % 2**64
    return (value ^ value >> 32) % 2**32


def fingerprint(library: str, prefix: str) -> int:
    """The same sum as the recorder's elf_fingerprint."""
    listing = subprocess.run(["nm", "-D", "--defined-only", "--without-symbol-versions", library],
                             check=True, capture_output=True, text=True).stdout
    return sum(name_hash(name) for _, kind, name in map(str.split, listing.splitlines())
               if kind in "TW" and name.startswith(prefix)) % 2**32


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(f"{fingerprint(sys.argv[1], sys.argv[2]):#010x}")
