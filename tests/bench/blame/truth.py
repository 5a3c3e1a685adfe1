"""Works out from the shim's log, without refaudit, which acquire each call answers for."""
from dataclasses import dataclass, field
from typing import NamedTuple, Optional


class Stack(NamedTuple):
    call: str
    type: str
    frames: list


@dataclass
class Life:
    """One handle, from its create to its last release. A reference is loose if no known wrapper owns it."""
    acquires: set = field(default_factory=set)
    references: int = 0
    loose: int = 0
    # Where the loose ones may be from, since none were left. None stands for a create that was not seen.
    loose_origins: set = field(default_factory=set)

    def take_loose(self):
        """Returns the acquire of one loose reference, if they cannot be from several."""
        origin = next(iter(self.loose_origins)) if len(self.loose_origins) == 1 else None
        self.loose = max(self.loose - 1, 0)
        if not self.loose:
            self.loose_origins.clear()
        return origin


class Call(NamedTuple):
    effect: str
    stack: str
    life: Life
    acquire: Optional[str]
    is_faulty: bool


class Log:
    def __init__(self, path):
        self.stacks, self.calls = {}, []
        self.lives, self.owners = {}, {}
        for line in path.read_text().splitlines():
            kind, *words = line.split()
            if kind == "stack":
                self.stacks[words[0]] = Stack(words[1], words[2], words[3:])
            elif kind == "move":
                self.owners[words[0]] = self.owners.pop(words[1], None)
            elif kind == "adopt":
                self.adopt(*words)
            else:
                handle, stack, slot, is_faulty = words
                life = self.life_of(handle, is_new=kind == "new")
                acquire = self.release(life, slot) if kind == "release" else self.acquire(life, stack, slot)
                self.calls.append(Call(kind, stack, life, acquire, is_faulty == "1"))

    def life_of(self, handle, is_new):
        if is_new:
            self.lives[handle] = Life()
        elif handle not in self.lives or self.lives[handle].references <= 0:
            self.lives[handle] = Life(loose_origins={None})
        return self.lives[handle]

    def acquire(self, life, stack, slot):
        life.acquires.add(stack)
        life.references += 1
        if slot == "0":
            life.loose += 1
            life.loose_origins.add(stack)
        else:
            self.owners[slot] = (life, stack)
        return stack

    def adopt(self, slot, handle):
        """The wrapper has just stored what a create returned."""
        life = self.lives.get(handle)
        if life and life.loose:
            self.owners[slot] = (life, life.take_loose())

    def release(self, life, slot):
        life.references -= 1
        owned, acquire = self.owners.pop(slot, None) or (None, None)
        return acquire if owned is life else life.take_loose()
