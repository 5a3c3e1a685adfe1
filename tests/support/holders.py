"""Writes programs in which several holders share handles, and one release has been dropped."""
import random
from dataclasses import dataclass

NOUNS = ("cache planner uploader tracer mixer solver batch stage graph packer fence pool tiler "
         "reducer sampler binder").split()
VERB_PAIRS = [("attach", "detach"), ("open", "close"), ("begin", "end"), ("keep", "forget"),
              ("adopt", "abandon"), ("watch", "ignore")]
STYLES = ["scoped", "object", "pair", "unrelated-names", "thread", "wrapper", "helper"]
MARK = "// <- acquire"

PRELUDE = """#include <pthread.h>
typedef struct _cl_event *cl_event;
extern "C" cl_event clCreateUserEvent(void *, int *);
extern "C" int clRetainEvent(cl_event), clReleaseEvent(cl_event), clReleaseContext(void *);
extern "C" void *clCreateContextFromType(void *, unsigned long, void *, void *, int *);
struct Ref {
    cl_event event;
    Ref(cl_event shared) : event(shared) { clRetainEvent(event); }
    ~Ref() { if (event) clReleaseEvent(event); }
};
static void hold(cl_event event) { clRetainEvent(event); }
static void let_go(cl_event event) { clReleaseEvent(event); }
static int pass;
"""


@dataclass
class Holder:
    code: str
    start: str = ""  # statements for the two ends of its span
    stop: str = ""
    release_code: str = ""  # the part that may be written far from the rest
    around: str = ""  # or a function that runs a body while it holds the handle


def write_holder(style, name, other_name, verbs, condition, mark):
    take, drop = f"{name}_{verbs[0]}", f"{name}_{verbs[1]}"
    retain = f"    clRetainEvent(event); {mark}\n"
    release = f"    if ({condition})\n        clReleaseEvent(event);\n"
    scoped = f"static void {name}_run(cl_event event, void (*body)(cl_event))\n{{\n%s    body(event);\n%s}}\n"
    if style == "scoped":
        return Holder(scoped % (retain, release), around=f"{name}_run")
    if style == "wrapper":
        return Holder(scoped % (f"    Ref held(event); {mark}\n",
                                f"    if (!({condition}))\n        held.event = 0;\n"), around=f"{name}_run")
    if style == "object":
        kind = name.capitalize()
        return Holder(f"struct {kind} {{\n    cl_event event;\n    {kind}(cl_event shared) : event(shared)\n"
                      f"    {{\n{retain}    }}\n    ~{kind}()\n    {{\n{release}    }}\n}};\n"
                      f"static {kind} *the_{name};\n",
                      f"the_{name} = new {kind}(event);", f"delete the_{name};")
    if style == "helper":
        retain, release = f"    hold(event); {mark}\n", f"    if ({condition})\n        let_go(event);\n"
    if style == "unrelated-names":
        drop = f"{other_name}_{verbs[1]}"
    code = f"static void {take}(cl_event event)\n{{\n{retain}}}\n"
    release_code, stop = f"static void {drop}(cl_event event)\n{{\n{release}}}\n", f"{drop}(event);"
    if style == "unrelated-names":
        return Holder(code + release_code, f"{take}(event);", stop)
    if style == "thread":
        release_code += (f"static void *{name}_worker(void *event)\n"
                         f"{{\n    {drop}((cl_event)event);\n    return 0;\n}}\n")
        stop = f"{{ pthread_t t; pthread_create(&t, 0, {name}_worker, event); pthread_join(t, 0); }}"
    return Holder(code, f"{take}(event);", stop, release_code)


def write_schedule(chance, holders):
    """Returns functions that run every holder, with spans that overlap or nest at random."""
    def when(statement, every):
        return statement if every == 1 else f"if (pass % {every} == 0) {{ {statement} }}"

    blocks = [[]]  # the statements of each function; the first is called by main
    for holder in holders:
        block, every = chance.choice(blocks), chance.choice([1, 1, 1, 2, 3])
        at = chance.randint(0, len(block))
        if holder.around:
            repeat = f"for (int i = 0; i < {chance.choice([1, 1, 2, 5])}; i++) "
            block.insert(at, when(f"{repeat}{holder.around}(event, step_{len(blocks)});", every))
            blocks.append([])
        else:
            block.insert(at, when(holder.start, every))
            block.insert(chance.randint(at + 1, len(block)), when(holder.stop, every))
    return "".join(f"static void step_{n}(cl_event event)\n{{\n" + "".join(f"    {s}\n" for s in block) + "}\n"
                   for n, block in reversed(list(enumerate(blocks))))


def write_program(seed):
    """Returns the source, and the line of the acquire that has lost its release."""
    chance = random.Random(seed)
    count = chance.randint(3, 12)
    names = chance.sample(NOUNS, count)
    guilty = chance.randrange(count + 1)  # the last is the creator
    handles = chance.choice([1, 1, 4, 30])
    dropped = "0" if handles == 1 or chance.random() < 0.5 else f"pass % {chance.choice([2, 10])} != 0"
    holders = [write_holder(chance.choice(STYLES), name, f"part{n}", chance.choice(VERB_PAIRS),
                            *((dropped, MARK) if n == guilty else ("1", "")))
               for n, name in enumerate(names)]
    schedule = write_schedule(chance, holders)
    pieces = []
    for holder in holders:
        is_apart = chance.random() < 0.5
        pieces += [holder.code, holder.release_code] if is_apart else [holder.code + holder.release_code]
    chance.shuffle(pieces)
    condition, mark = (dropped, MARK) if guilty == count else ("1", "")
    source = (PRELUDE + "".join(pieces) + schedule
              + "int main()\n{\n    void *context = clCreateContextFromType(0, 0xffffffff, 0, 0, 0);\n"
              f"    for (pass = 0; pass < {handles}; pass++) {{\n"
              f"        cl_event event = clCreateUserEvent(context, 0); {mark}\n        step_0(event);\n"
              f"        if ({condition})\n            clReleaseEvent(event);\n    }}\n"
              "    clReleaseContext(context);\n}\n")
    [line] = [n for n, text in enumerate(source.splitlines(), 1) if text.endswith(MARK)]
    return source, line
