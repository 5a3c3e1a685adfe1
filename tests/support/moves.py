"""Writes programs that copy a wrapper, move the copies about, and never destroy one of them."""
import random

from support.holders import MARK

PRELUDE = """#include <memory>
#include <utility>
#include <vector>
typedef struct _cl_event *cl_event;
extern "C" cl_event clCreateUserEvent(void *, int *);
extern "C" int clRetainEvent(cl_event), clReleaseEvent(cl_event), clReleaseContext(void *);
extern "C" void *clCreateContextFromType(void *, unsigned long, void *, void *, int *);
extern "C" int clGetEventInfo(cl_event, unsigned, unsigned long, void *, unsigned long *);
struct Ref {
    cl_event event = nullptr;
    Ref() = default;
    Ref(cl_event shared, int) : event(shared) { clRetainEvent(event); }
    explicit Ref(cl_event adopted) : event(adopted) {}
    Ref(Ref &&other) noexcept : event(std::exchange(other.event, nullptr)) {}
    Ref &operator=(Ref &&other) noexcept { std::swap(event, other.event); return *this; }
    ~Ref() { if (event) clReleaseEvent(event); }
};
__attribute__((noinline)) static void drop(Ref &ref) { ref.event = nullptr; }
"""
OTHER_CALL = "clGetEventInfo(event, 0x11D3, 0, 0, 0);"

# Where a reference can lie: a declaration, how one is put there, how it is named, and how it is destroyed.
PLACES = [
    ("Ref {0};", "{0} = std::move({1});", "{0}", "{{ Ref last(std::move({0})); }}"),
    ("Ref *{0};", "{0} = new Ref(std::move({1}));", "*{0}", "delete {0};"),
    ("std::vector<Ref> {0};", "{0}.push_back(std::move({1}));", "{0}[0]", "{0}.clear();"),
    ("static Ref {0};", "{0} = std::move({1});", "{0}", "{0} = Ref();"),
]


def write_chain(chance, number, acquire, is_guilty):
    """Returns the declarations and the statements of one reference's life."""
    declarations, statements, source = [], [], "taken"
    for hop in range(chance.randint(1, 2)):
        name = f"place_{number}_{hop}"
        declare, put, named, destroy = chance.choice(PLACES)
        declarations.append(declare.format(name))
        move = put.format(name, source)
        statements.append(move if hop else f"{{ {acquire} {move} }} {MARK if is_guilty else ''}")
        source = named.format(name)
    statements.append(f"drop({source});" if is_guilty else destroy.format(name))
    return declarations, statements


def write_program(seed):
    """Returns the source, and the line of the acquire that has lost its release."""
    chance = random.Random(seed)
    count = chance.randint(3, 6)
    guilty = chance.randrange(count)
    acquires = ["Ref taken(event = clCreateUserEvent(context, 0));"] + ["Ref taken(event, 0);"] * (count - 1)
    declarations, chains = zip(*(write_chain(chance, n, text, n == guilty) for n, text in enumerate(acquires)))
    body = [line for lines in declarations for line in lines] + [chains[0].pop(0)]
    last = chains[0].pop()  # so that the handle lives until the end
    while any(chains):
        # Slots are seen only at calls, so some moves have one between them, and some have none.
        body += [OTHER_CALL] * chance.randrange(2)
        body.append(chance.choice([chain for chain in chains if chain]).pop(0))
    source = (PRELUDE + "int main()\n{\n    void *context = clCreateContextFromType(0, 0xffffffff, 0, 0, 0);\n"
              "    cl_event event;\n" + "".join(f"    {line}\n" for line in [*body, last])
              + "    clReleaseContext(context);\n}\n")
    [line] = [n for n, text in enumerate(source.splitlines(), 1) if text.endswith(MARK)]
    return source, line
