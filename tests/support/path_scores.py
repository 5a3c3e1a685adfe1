"""Scores a path in `holder.paths` against the truth, by its identifiers and not by its punctuation."""
import re
from dataclasses import dataclass

RIGHT, WRONG_OWNER, NEITHER = "right", "wrong owner", "neither"
UNTYPED_WORDS = {"block", "blocks", "bytes", "thread", "stack", "main", "program"}


@dataclass
class Truth:
    """Who really owns a handle.

    `members` leads to the handle. It begins with the root variable, unless the owner is lost: then `types` has
    the lost type. For a cycle, `ring` has the members that link `types`, and `members` leads on from there.
    `optional` has names that belong to the owner but may be left out, such as a list's links.
    """
    members: tuple
    types: tuple = ()
    ring: tuple = ()
    optional: tuple = ()

    def __str__(self):
        lost = f"cycle of {', '.join(self.types)} by {', '.join(self.ring)}: " if self.ring else "".join(
            f"lost {name}: " for name in self.types)
        return lost + " ".join(self.members)

    def names(self):
        return {*self.members, *self.ring, *self.types, *self.optional}


def identifiers(text):
    return re.findall(r"\b[A-Za-z_]\w*", text)


def goes_round(named, truth):
    """From where the ring closes, a path may follow it further to reach the object that has the handle."""
    links, rest = named[:-len(truth.members)], named[-len(truth.members):]
    ring = list(truth.ring)
    return rest == list(truth.members) and len(links) >= len(ring) and any(
        links == (ring * 3)[start:start + len(links)] for start in range(len(ring)))


def score(entry, truth, others=(), own_types=()):
    """`others` has the program's variables and members that do not own the handle. `entry` is None for no path."""
    if entry is None:
        return NEITHER
    words = identifiers(entry["path"])
    if set(words) & (set(others) - truth.names()):
        return WRONG_OWNER
    first_hop = set(identifiers(entry["path"].split("->")[0]))
    if first_hop and not first_hop & {*truth.names(), *own_types, *UNTYPED_WORDS}:
        return WRONG_OWNER
    if entry["cycle"] != bool(truth.ring) or (truth.types and not first_hop & set(truth.types)):
        return NEITHER
    named = [word for word in words if word in truth.members or word in truth.ring]
    if len(named) == 1 and not truth.types and "block" in words:
        return NEITHER
    return RIGHT if (goes_round(named, truth) if truth.ring else named == list(truth.members)) else NEITHER


def first_path(finding):
    return next(iter(finding.get("holder", {}).get("paths", [])), None)
