"""Reads from a ledger which searches for holders were made."""
import struct

HEADER_SIZE, UNIT, SEARCH = 4096, 32, 21
CAUSES = ["exit", "checkpoint", "growth", "refusal", "request"]


def causes_in(ledger):
    data, at, causes = ledger.read_bytes(), HEADER_SIZE, []
    while at < len(data):
        kind, tag, units = struct.unpack_from("<BBH", data, at)
        if kind == SEARCH:
            causes.append(CAUSES[tag])
        at += UNIT * max(units, 1)
    return causes


def pauses_in(folder):
    """The causes of the searches in mid-run, for all processes."""
    return [cause for ledger in sorted(folder.glob("*.ledger")) for cause in causes_in(ledger) if cause != "exit"]
