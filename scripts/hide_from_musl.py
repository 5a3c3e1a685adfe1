#!/usr/bin/env python3
"""Makes the linked recorder a library that musl's dynamic linker passes over in silence.

LD_PRELOAD is inherited by children that use musl, which cannot start with a library for glibc in
them. But musl skips any library that defines both of the symbols below, as a second C library. It
does so whatever their visibility, while glibc never binds to a hidden symbol. A linker will not
export a hidden symbol, so they are exported as usual and hidden here.

usage: hide_from_musl.py LIBRARY
"""
import struct
import sys
from pathlib import Path

MARKS = {b"stdin", b"__libc_start_main"}
DYNAMIC_SYMBOLS, HIDDEN = 11, 2
SECTION, SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")


def hide_marks(image: bytearray) -> int:
    table, = struct.unpack_from("<Q", image, 0x28)
    count, = struct.unpack_from("<H", image, 0x3c)
    sections = [SECTION.unpack_from(image, table + n * SECTION.size) for n in range(count)]
    [(start, size, names)] = [(offset, size, sections[link][4]) for _, kind, _, _, offset, size, link, *_ in sections
                              if kind == DYNAMIC_SYMBOLS]
    hidden = 0
    for at in range(start, start + size, SYMBOL.size):
        name, info, _, *rest = SYMBOL.unpack_from(image, at)
        if bytes(image[names + name:image.index(0, names + name)]) in MARKS:
            SYMBOL.pack_into(image, at, name, info, HIDDEN, *rest)
            hidden += 1
    return hidden


if __name__ == "__main__":
    library = Path(sys.argv[1])
    content = bytearray(library.read_bytes())
    if hide_marks(content) != len(MARKS):
        sys.exit(f"{library} does not export the symbols that keep musl from loading it")
    library.write_bytes(content)
