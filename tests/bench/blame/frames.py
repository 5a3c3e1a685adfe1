"""Compares the shim's stacks with the reporter's."""
import re
from pathlib import Path
from typing import NamedTuple

from support.harness import run

# The reporter shows the script's lines in place of these modules' frames.
INTERPRETER = ("python", "libpython")


def physical_frames(stack):
    """Names a report's frames as the shim does."""
    for frame in stack:
        if frame.get("language") == "python":
            yield "line", frame["line"]
        elif frame["module"] and not frame["inlined"] and not frame.get("tail_call"):
            # The shim has return addresses, and the reporter the calls before them.
            yield Path(frame["module"]).name, frame["offset"] + 1


class Places(NamedTuple):
    """Calls that share all their source lines are one place: no reader could tell them apart, nor does the reporter."""
    main: str
    sources: dict

    @classmethod
    def read(cls, binary, stacks):
        offsets = sorted({int(frame.removeprefix("main:")) for stack in stacks for frame in stack.frames
                          if frame.startswith("main:")})
        text = run("addr2line", "-aife", binary, input="".join(f"{offset - 1:#x}\n" for offset in offsets),
                   check=True).stdout
        chains = re.split(r"^0x\w+\n", re.sub(r" \(discriminator \d+\)", "", text), flags=re.M)[1:]
        return cls(Path(binary).name,
                   {str(offset): chain for offset, chain in zip(offsets, chains) if "??" not in chain})

    def comparable(self, frames):
        """Returns the native frames, and the script's lines."""
        native, lines = [], []
        for module, number in frames:
            if module == "line":
                lines.append(number)
            elif not module.startswith(INTERPRETER):
                # The shim has the names of links, and the reporter those of files, with longer versions.
                native.append((module.partition(".so")[0],
                               self.sources.get(str(number), number) if module == self.main else number))
        return tuple(native), tuple(lines)

    def of_shim(self, frames):
        return self.comparable((self.main if module == "main" else module, int(number))
                               for module, number in (frame.rsplit(":", 1) for frame in frames))

    def match(self, entry, acquire):
        """A retain added to a create has the create's frames, and either call is right."""
        if entry["call"] != acquire["call"] and ("Retain" in acquire["call"] or "Retain" not in entry["call"]):
            return False
        found, true = self.comparable(physical_frames(entry["stack"])), self.of_shim(acquire["frames"])
        # The recorder may have cut the outermost frames off.
        return bool(found[0]) and all(ours == theirs[:len(ours)] for ours, theirs in zip(found, true))
