"""Writes C and C++ programs that hold buffers in nested containers, and says who really owns each.

A program has several independent faults. Every variable, member and type has a name of its own, so a path
that strays into another fault, or into a stale copy, is recognised.
"""
import random
from dataclasses import dataclass, field
from typing import Callable

from support.path_scores import Truth

FAULTS, DEEPEST = 10, 5
CPP_HEADERS = "array cstdlib deque list map memory optional set string unordered_map utility vector".split()
C_LAYERS = ["member", "array_member", "raw_pointer", "heap_array", "c_list"]
CPP_LAYERS = [*C_LAYERS, "std_array", "vector", "deque", "list", "map", "unordered_map", "set", "pair", "optional",
              "unique_ptr", "shared_ptr", "virtual", "inherited"]
RAW_LAYERS = {"raw_pointer", "heap_array", "c_list", "raw_virtual"}
FILLERS = ["char {}", "int {}", "double {}", "long {}[3]", "void *{}"]
# The empty assembly makes the compiler really store what a program would read later.
PRELUDE = """#include "opencl_setup.h"
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
static struct gpu gpu;
"""


@dataclass
class Shape:
    """A type, the members that lead from it to the handle, and the code that fills an object of it."""
    type: str
    members: tuple
    fill: Callable[[str], str]


@dataclass
class Fault:
    """`traits` has the kind of root, the layers from the outside in, and the kinds of stale copy."""
    mark: str
    traits: list = field(default_factory=list)
    links: list = field(default_factory=list)
    truth: Truth = None
    line: int = 0


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.is_c = self.random.random() < 0.2
        self.compiler = self.random.choice(["gcc", "clang"] if self.is_c else ["g++", "clang++"])
        self.level = self.random.choice(["-O0", "-O2"])
        self.serial = 0
        self.names, self.types, self.faults = [], [], []
        self.declarations, self.main, self.frees, self.used_last = [], [], [], []
        for number in range(FAULTS):
            self.plant(number)
        self.source = self.assemble()

    def name(self, stem):
        self.serial += 1
        (self.types if stem[0].isupper() else self.names).append(f"{stem}{self.serial}")
        return f"{stem}{self.serial}"

    def alias(self, text):
        """Half of the C++ types are spelt out where they are used, and half have a typedef."""
        if not self.is_c and "*" not in text and self.random.random() < 0.5:
            return text
        name = self.name("Alias")
        self.declarations.append(f"typedef {text} {name};")
        return name

    def struct(self, name, *members, bases="", methods=""):
        fields = [*members, *(self.random.choice(FILLERS).format(self.name("other"))
                              for _ in range(self.random.randrange(3)))]
        self.random.shuffle(fields)
        if self.is_c:
            self.declarations.append(f"typedef struct {name} {name};")
        self.declarations.append(f"struct {name}{bases} {{ {'; '.join([*fields, ''])}{methods} }};")
        return name

    def new(self, type_name):
        return f"calloc(1, sizeof({type_name}))" if self.is_c else f"new {type_name}()"

    def repeat(self, count, body):
        index = self.name("i")
        return f"for (int {index} = 0; {index} < {count}; {index}++) {{\n{body(index)}\n}}"

    def few(self):
        return self.random.choice([1, 2, 2, 3])

    def shared(self, type_name):
        return self.random.choice([f"std::make_shared<{type_name}>()",
                                   f"std::shared_ptr<{type_name}>(new {type_name}())"])

    def wrap_member(self, inner):
        member = self.name("part")
        return Shape(self.struct(self.name("Record"), f"{inner.type} {member}"), (member, *inner.members),
                     lambda at: inner.fill(f"{at}.{member}"))

    def wrap_array_member(self, inner):
        member, count = self.name("slots"), self.few()
        return Shape(self.struct(self.name("Table"), f"{inner.type} {member}[{count + 1}]"), (member, *inner.members),
                     lambda at: self.repeat(count, lambda i: inner.fill(f"{at}.{member}[{i} + 1]")))

    def wrap_raw_pointer(self, inner):
        return Shape(self.alias(f"{inner.type} *"), inner.members,
                     lambda at: f"{at} = {self.new(inner.type)};\n{inner.fill(f'(*{at})')}")

    def wrap_heap_array(self, inner):
        member, length, count = self.name("items"), self.name("length"), self.few()
        block = f"calloc({count}, sizeof({inner.type}))" if self.is_c else f"new {inner.type}[{count}]()"
        return Shape(self.struct(self.name("Span"), f"{inner.type} *{member}", f"int {length}"),
                     (member, *inner.members),
                     lambda at: f"{at}.{member} = {block};\n{at}.{length} = {count};\n"
                     + self.repeat(count, lambda i: inner.fill(f"{at}.{member}[{i}]")))

    def wrap_c_list(self, inner):
        node, link, member, head = (self.name(stem) for stem in ("Node", "next", "value", "node"))
        self.struct(node, f"struct {node} *{link}", f"{inner.type} {member}")
        self.faults[-1].links.append(link)
        return Shape(self.alias(f"{node} *"), (member, *inner.members), lambda at: self.repeat(
            self.few(), lambda _: f"{node} *{head} = {self.new(node)};\n{head}->{link} = {at};\n{at} = {head};\n"
            + inner.fill(f"{head}->{member}")))

    def each(self, container, inner):
        element = self.name("element")
        return f"for (auto &{element} : {container}) {{\n{inner.fill(element)}\n}}"

    def wrap_std_array(self, inner):
        return Shape(self.alias(f"std::array<{inner.type}, {self.few()}>"), inner.members,
                     lambda at: self.each(at, inner))

    def sequence(self, template, inner):
        name = self.alias(f"std::{template}<{inner.type}>")
        return Shape(name, inner.members, lambda at: f"{at} = {name}({self.few()});\n{self.each(at, inner)}")

    def wrap_vector(self, inner):
        return self.sequence("vector", inner)

    def wrap_deque(self, inner):
        return self.sequence("deque", inner)

    def wrap_list(self, inner):
        return self.sequence("list", inner)

    def mapping(self, template, inner):
        key, make_key = self.random.choice([("int", "{}"), ("std::string", "std::to_string({})")])
        value = self.name("element")
        return Shape(self.alias(f"std::{template}<{key}, {inner.type}>"), inner.members, lambda at: self.repeat(
            self.few(), lambda i: f"auto &{value} = {at}[{make_key.format(i)}];\n{inner.fill(value)}"))

    def wrap_map(self, inner):
        return self.mapping("map", inner)

    def wrap_unordered_map(self, inner):
        return self.mapping("unordered_map", inner)

    def wrap_set(self, inner):
        element = self.name("element")
        return Shape(self.alias(f"std::set<std::shared_ptr<{inner.type}>>"), inner.members, lambda at: self.repeat(
            self.few(), lambda _: f"auto {element} = {self.shared(inner.type)};\n{at}.insert({element});\n"
            + inner.fill(f"(*{element})")))

    def wrap_pair(self, inner):
        side, types = self.random.choice([("first", f"{inner.type}, int"), ("second", f"long, {inner.type}")])
        return Shape(self.alias(f"std::pair<{types}>"), inner.members, lambda at: inner.fill(f"{at}.{side}"))

    def wrap_optional(self, inner):
        return Shape(self.alias(f"std::optional<{inner.type}>"), inner.members,
                     lambda at: f"{at}.emplace();\n{inner.fill(f'(*{at})')}")

    def wrap_unique_ptr(self, inner):
        return Shape(self.alias(f"std::unique_ptr<{inner.type}>"), inner.members,
                     lambda at: f"{at} = std::make_unique<{inner.type}>();\n{inner.fill(f'(*{at})')}")

    def wrap_shared_ptr(self, inner):
        return Shape(self.alias(f"std::shared_ptr<{inner.type}>"), inner.members,
                     lambda at: f"{at} = {self.shared(inner.type)};\n{inner.fill(f'(*{at})')}")

    def polymorphic(self, *members):
        name = self.name("Base")
        return self.struct(name, *members, methods=f"virtual ~{name}() {{}}")

    def wrap_virtual(self, inner):
        """The pointer's type is a base class, at times the second one, and the member is the derived class's."""
        member, made = self.name("state"), self.name("made")
        bases = [self.polymorphic() for _ in range(self.random.choice([1, 1, 2]))]
        derived = self.struct(self.name("Derived"), f"{inner.type} {member}", bases=f" : {', '.join(bases)}")
        pointer = self.random.choice(["std::unique_ptr<{}>", "std::shared_ptr<{}>", "{} *"])
        if "*" in pointer:
            self.faults[-1].traits[0] = "raw_virtual"
        name = self.alias(pointer.format(bases[-1]))
        return Shape(name, (member, *inner.members), lambda at: f"auto *{made} = new {derived}();\n"
                     f"{at} = {name}({made});\n{inner.fill(f'{made}->{member}')}")

    def wrap_inherited(self, inner):
        member = self.name("common")
        bases = [self.polymorphic(f"{inner.type} {member}"), self.polymorphic()]
        self.random.shuffle(bases)
        return Shape(self.struct(self.name("Derived"), bases=f" : {', '.join(bases)}"), (member, *inner.members),
                     lambda at: inner.fill(f"{at}.{member}"))

    def innermost(self, may_release, copies):
        """A bare handle, a struct or an RAII class. `copies` is filled later with code that makes stale copies."""
        fault = self.faults[-1]
        create = f"NEW_BUFFER(gpu, {64 * len(self.faults)}); // {fault.mark}"
        kind = self.random.choice(["bare", "struct", "struct", *["raii", "raii"] * may_release])
        fault.traits.append(kind)
        name, members = "cl_mem", ()
        if kind != "bare":
            name, members = self.name("Buffer"), (self.name("handle"),)
            release = f"~{name}() {{ if ({members[0]}) clReleaseMemObject({members[0]}); }}"
            self.struct(name, f"cl_mem {members[0]}", methods=release if kind == "raii" else "")

        def fill(at):
            handle = ".".join([at, *members])
            return "\n".join([f"{handle} = {create}", *(copy(at, handle) for copy in copies)])
        return Shape(name, members, fill)

    def stale_copy(self, kind, leaf):
        """Returns code to run for each handle, and code to run after the last."""
        name = self.name(kind)
        if kind == "freed":
            self.declarations.append(f"static cl_mem *{name};")
            self.used_last.append(name)
            # If it were freed earlier, another fault's owner could take its address, and the two would be entangled.
            self.frees.append(f"free({name});")
            return (lambda at, handle: f"if (!{name}) {name} = (cl_mem *)calloc(9, sizeof(cl_mem));\n"
                    f"{name}[4] = {handle};\nUSE({name});"), ""
        if kind == "borrowed":
            self.declarations.append(f"static {leaf.type} *{name};")
            self.used_last.append(name)
            return lambda at, handle: f"{name} = &{at};", ""
        element = f"{leaf.type} *" if kind == "borrowed_all" else "cl_mem"
        self.declarations.append(f"static std::vector<{element}> {name};")
        self.used_last.append(name)
        if kind == "borrowed_all":
            return lambda at, handle: f"{name}.push_back(&{at});", ""
        empty = f"{name}.clear();" if kind == "cleared" else f"while ({name}.size() > 1) {name}.pop_back();"
        return (lambda at, handle: f"if ({name}.empty()) {name}.push_back(nullptr);\n{name}.push_back({handle});",
                f"USE({name}.data());\n{empty}")

    def plant(self, number):
        fault = Fault(f"fault {number}.")
        self.faults.append(fault)
        root = self.random.choice(["global", "static", "function_static", "local",
                                   *([] if self.is_c else ["cycle", "lost"])])
        copies = []
        # At exit the destructors of static objects run, and an RAII class there would not leak.
        shape = leaf = self.innermost(not self.is_c and root in ("local", "cycle", "lost"), copies)
        for _ in range(self.random.randint(1, DEEPEST)):
            fault.traits.insert(0, self.random.choice(C_LAYERS if self.is_c else CPP_LAYERS))
            shape = getattr(self, f"wrap_{fault.traits[0]}")(shape)
        kinds = ["freed", *([] if self.is_c else ["cleared", "popped"])]
        # Beside an owner that is a raw pointer, or one that is lost, nothing shows that another is only borrowed.
        if root not in ("cycle", "lost") and not RAW_LAYERS & set(fault.traits):
            kinds += ["borrowed", *([] if self.is_c else ["borrowed_all"])]
        stale = self.random.sample(kinds, min(len(kinds), self.random.choice([0, 1, 1, 2])))
        afterwards = []
        for kind in stale:
            each, after = self.stale_copy(kind, leaf)
            copies.append(each)
            afterwards.append(after)
        fault.traits = [root, *fault.traits, *stale]
        function = f"work{number}"
        rooted = {"cycle": self.in_cycle, "lost": self.in_lost_owner}.get(root, self.in_variable)
        parameter, argument, body = rooted(shape, root)
        fault.truth.optional = tuple(fault.links)
        self.declarations.append("\n".join([f"__attribute__((noinline)) static void {function}({parameter})", "{",
                                            body, *afterwards, "}"]))
        self.main.append(f"{function}({argument});")

    def in_variable(self, shape, root):
        name = self.name("root")
        self.faults[-1].truth = Truth((name, *shape.members))
        if root == "local":
            self.main.append(f"{shape.type} {name}{' = {0}' if self.is_c else '{}'};")
            self.used_last.append(name)
            return f"{shape.type} *out", f"&{name}", shape.fill("(*out)")
        declaration = f"{'' if root == 'global' else 'static '}{shape.type} {name};"
        body = f"{shape.fill(name)}\nUSE(&{name});"
        if root == "function_static":
            return "void", "", f"{declaration}\n{body}"
        self.declarations.append(declaration)
        return "void", "", body

    def in_lost_owner(self, shape, _):
        member = self.name("payload")
        owner = self.struct(self.name("Owner"), f"{shape.type} {member}", bases=f" : {self.polymorphic()}")
        self.faults[-1].truth = Truth((member, *shape.members), types=(owner,))
        return "void", "", f"auto *owner = new {owner}();\n{shape.fill(f'owner->{member}')}\nUSE(owner);"

    def in_cycle(self, shape, _):
        types = [self.name("Peer") for _ in range(self.random.choice([1, 2, 2, 3]))]
        links, member = [self.name("link") for _ in types], self.name("payload")
        self.declarations += [f"struct {name};" for name in types]
        body = [f"auto peer{n} = {self.shared(name) if self.random.random() < 0.4 else f'std::make_shared<{name}>()'};"
                for n, name in enumerate(types)]
        for n, (name, link) in enumerate(zip(types, links)):
            following = (n + 1) % len(types)
            holder, store = self.random.choice([("{}", " = {}"), ("{}", " = {}"), ("std::vector<{}>", ".push_back({})"),
                                                ("std::map<int, {}>", "[7] = {}")])
            self.struct(name, f"{holder.format(f'std::shared_ptr<{types[following]}>')} {link}",
                        *([f"{shape.type} {member}"] if n == 0 else []))
            body.append(f"peer{n}->{link}{store.format(f'peer{following}')};")
        if self.random.random() < 0.3:
            watcher = self.name("weak")
            self.declarations.append(f"static std::weak_ptr<{types[0]}> {watcher};")
            self.faults[-1].traits.append("weak")
            body.append(f"{watcher} = peer0;")
        self.faults[-1].truth = Truth((member, *shape.members), types=tuple(types), ring=tuple(links))
        return "void", "", "\n".join([*body, shape.fill(f"peer0->{member}"), "USE(peer0.get());"])

    def assemble(self):
        """`main` ends through `exit`, since its locals would be gone after a return."""
        lines = "\n".join([
            *(f"#include <{header}>" for header in ([] if self.is_c else CPP_HEADERS)), PRELUDE, *self.declarations,
            "static void (*volatile leave)(int) = exit;", "int main(void)", "{", "gpu = gpu_open();", *self.main,
            "gpu_close(gpu);", *self.frees, "leave(0);", *(f"USE(&{name});" for name in self.used_last), "}", ""])
        for fault in self.faults:
            fault.line = lines[:lines.index(fault.mark)].count("\n") + 1
        return lines
