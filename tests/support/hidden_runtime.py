"""A copy of DPC++'s runtime that refaudit sees as it would a libsycl with Unified Runtime linked in."""
import re
import struct

DYNAMIC_SYMBOLS = 11
LOADER, HIDDEN_LOADER = b"libur_loader.so.0", b"libsycl.so.8.load"


def dynamic_strings(image):
    """Where the names of an ELF file's dynamic symbols lie."""
    start, size, count = struct.unpack_from("<40xQ10xHH", image)
    sections = [struct.unpack_from("<4xI16xQQI", image, start + size * i) for i in range(count)]
    [(_, offset, length, _)] = [sections[link] for kind, _, _, link in sections if kind == DYNAMIC_SYMBOLS]
    return slice(offset, offset + length)


def copy_with_calls_hidden(source, target):
    image = bytearray(source.read_bytes())
    names = dynamic_strings(image)
    # "vQ" has the GNU hash of "ur", so the file's hash table stays right.
    image[names] = re.sub(rb"(?<=\0)ur(?=[A-Z])", b"vQ", image[names]).replace(LOADER, HIDDEN_LOADER)
    target.write_bytes(image)


def hide_unified_runtime(prefix, folder):
    """The loader and the adapters stay files of their own, but have libsycl's name."""
    copy_with_calls_hidden(prefix / "lib/libsycl.so.8", folder / "libsycl.so.8")
    copy_with_calls_hidden(prefix / "lib" / LOADER.decode(), folder / HIDDEN_LOADER.decode())
    for adapter in "opencl", "level_zero":
        (folder / f"libsycl.so.8.{adapter}").write_bytes((prefix / f"lib/libur_adapter_{adapter}.so").read_bytes())
